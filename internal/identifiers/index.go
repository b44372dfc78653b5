package identifiers

// maxIndexed bounds an index, whatever the input.
const maxIndexed = 1 << 17

// Index holds a value for each identifier, in the order first seen. The zero value is empty.
type Index[T any] struct {
	Entries []Entry[T]
	places  map[string]int32
}

// Entry is an identifier and its value.
type Entry[T any] struct {
	Text  string
	Value T
}

// NewIndex returns an index with room for about so many identifiers.
func NewIndex[T any](capacity int) Index[T] {
	capacity = min(capacity, maxIndexed)
	return Index[T]{Entries: make([]Entry[T], 0, capacity), places: make(map[string]int32, capacity)}
}

// Find returns an identifier's value, or nil.
func (x *Index[T]) Find(text []byte) *T {
	if place, found := x.places[string(text)]; found {
		return &x.Entries[place].Value
	}
	return nil
}

// Add returns an identifier's value, which starts as zero. The pointer is valid until
// the next Add. A full index returns a value that it does not keep.
func (x *Index[T]) Add(text []byte) *T {
	if value := x.Find(text); value != nil {
		return value
	}
	if len(x.Entries) == maxIndexed {
		return new(T)
	}
	if x.places == nil {
		x.places = map[string]int32{}
	}
	entry := Entry[T]{Text: string(text)}
	x.places[entry.Text] = int32(len(x.Entries))
	x.Entries = append(x.Entries, entry)
	return &x.Entries[len(x.Entries)-1].Value
}
