package identifiers

import (
	"hash/maphash"
	"math/bits"
	"strings"
)

// maxIndexed bounds an index, whatever the input.
const maxIndexed = 1 << 17

var seed = maphash.MakeSeed()

// Index holds a value for each identifier, in the order first seen. The zero value is empty.
type Index[T any] struct {
	Entries []Entry[T]
	// slots is a hash table with linear probing, at most half full. A slot holds a place in Entries
	// plus one, or 0. A map would hold each text a second time, and hash a new one twice.
	slots []int32
	// texts holds the newest entries' texts, so that they need no allocation each.
	texts strings.Builder
}

// Entry is an identifier and its value.
type Entry[T any] struct {
	Text  string
	Value T
}

// NewIndex returns an index with room for about so many identifiers.
func NewIndex[T any](capacity int) Index[T] {
	return Index[T]{Entries: make([]Entry[T], 0, min(capacity, maxIndexed))}
}

// Reset empties the index and keeps its room. The texts that it gave out stay valid.
func (x *Index[T]) Reset() {
	clear(x.Entries)
	clear(x.slots)
	*x = Index[T]{Entries: x.Entries[:0], slots: x.slots}
}

// Find returns an identifier's value, or nil.
func (x *Index[T]) Find(text []byte) *T {
	if x.slots == nil {
		return nil
	}
	if slot := x.slotOf(text); *slot != 0 {
		return &x.Entries[*slot-1].Value
	}
	return nil
}

// Admit is [Index.Add] for one of [Words], and returns nil if that is no
// identifier. Most are repeats, and a word that the index has needs no check.
func (x *Index[T]) Admit(word []byte) *T {
	slot := x.slotWithRoom(word)
	if *slot == 0 && !isIdentifier(word) {
		return nil
	}
	return x.valueAt(slot, word)
}

// Add returns an identifier's value, which starts as zero. The pointer is valid until
// the next Add. A full index returns a value that it does not keep.
func (x *Index[T]) Add(text []byte) *T { return x.valueAt(x.slotWithRoom(text), text) }

// slotWithRoom is [Index.slotOf] in a table that can take one more.
func (x *Index[T]) slotWithRoom(text []byte) *int32 {
	if 2*len(x.Entries) >= len(x.slots) {
		x.grow()
	}
	return x.slotOf(text)
}

// valueAt returns the value in an identifier's slot, which it fills if that is empty.
func (x *Index[T]) valueAt(slot *int32, text []byte) *T {
	if *slot == 0 {
		if len(x.Entries) == maxIndexed {
			return new(T)
		}
		x.Entries = append(x.Entries, Entry[T]{Text: x.keep(text)})
		*slot = int32(len(x.Entries))
	}
	return &x.Entries[*slot-1].Value
}

// slotOf returns the slot that holds an identifier, or the empty one where it belongs.
func (x *Index[T]) slotOf(text []byte) *int32 {
	mask := uint64(len(x.slots) - 1)
	at := maphash.Bytes(seed, text) & mask
	for x.slots[at] != 0 && x.Entries[x.slots[at]-1].Text != string(text) {
		at = (at + 1) & mask
	}
	return &x.slots[at]
}

func (x *Index[T]) grow() {
	const fewest = 64
	x.slots = make([]int32, 2<<bits.Len(uint(max(fewest, cap(x.Entries)))))
	for i, entry := range x.Entries {
		*x.slotOf([]byte(entry.Text)) = int32(i + 1)
	}
}

func (x *Index[T]) keep(text []byte) string {
	const chunkBytes = 4096
	if x.texts.Cap()-x.texts.Len() < len(text) {
		x.texts.Reset()
		x.texts.Grow(chunkBytes)
	}
	start := x.texts.Len()
	x.texts.Write(text)
	return x.texts.String()[start:]
}
