// Package rawjson reads and edits JSON in place, so that every byte which an
// edit does not touch is kept.
//
// Only [Check], [First] and [Split] validate. On broken JSON, such as a tool
// result that an agent cut short, the readers yield what precedes the break.
package rawjson

import (
	"bytes"
	"iter"
)

// Value is the text of one JSON value, with no space around it. Nil is an absent value.
type Value []byte

// Trim returns data as a Value, without surrounding space or a byte-order mark.
func Trim(data []byte) Value {
	return bytes.TrimRight(trimStart(data), space)
}

const space = " \t\r\n"

func trimStart(data []byte) []byte {
	return bytes.TrimLeft(bytes.TrimPrefix(data, []byte("\ufeff")), space)
}

// IsString reports whether v is a string.
func (v Value) IsString() bool { return len(v) > 1 && v[0] == '"' }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == '[' }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }

// IsNull reports whether v is null or absent.
func (v Value) IsNull() bool { return len(v) == 0 || v[0] == 'n' }

// Is reports whether v is written exactly as literal.
func (v Value) Is(literal string) bool { return string(v) == literal }

// Members yields an object's names and values in order.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		for m, ok := v.nextMember(1); ok; m, ok = v.nextMember(m.end) {
			if !yield(m.name, v[m.value:m.end]) {
				return
			}
		}
	}
}

// Elements yields an array's values in order.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for at := v.skipSeparators(1); at < len(v) && v[at] != ']'; {
			end := v.skipValue(at)
			if !yield(v[at:end]) {
				return
			}
			at = v.skipSeparators(end)
		}
	}
}

// Get returns the named member, or nil. Of duplicates the last wins, as in most parsers.
func (v Value) Get(name string) Value {
	var found Value
	for key, value := range v.Members() {
		if string(key) == name {
			found = value
		}
	}
	return found
}

// Map returns an object's members by name.
func (v Value) Map() map[string]Value {
	members := map[string]Value{}
	for name, value := range v.Members() {
		members[string(name)] = value
	}
	return members
}

// Strings yields every string inside v at any depth, with the name of the
// member that holds it (nil for an array's element).
func (v Value) Strings() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		var name []byte
		for at := 0; at < len(v); at++ {
			if v[at] == ',' || v[at] == '[' {
				name = nil
			}
			if v[at] != '"' {
				continue
			}
			end := v.skipString(at)
			if rest := bytes.TrimLeft(v[end:], " \t\r\n"); len(rest) > 0 && rest[0] == ':' {
				name = v[at:end].Inner()
			} else if !yield(name, v[at:end]) {
				return
			}
			at = end - 1
		}
	}
}

// Numbers yields every number inside v at any depth.
func (v Value) Numbers() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for at := 0; at < len(v); {
			switch c := v[at]; {
			case c == '"':
				at = v.skipString(at)
			case c == '-', '0' <= c && c <= '9':
				end := v.skipValue(at)
				if !yield(v[at:end]) {
					return
				}
				at = end
			default:
				at++
			}
		}
	}
}

// member locates one member of an object by its offsets.
type member struct {
	name              []byte
	start, value, end int
}

func (v Value) nextMember(from int) (member, bool) {
	start := v.skipSeparators(from)
	if !v.IsObject() || start >= len(v) || v[start] != '"' {
		return member{}, false
	}
	nameEnd := v.skipString(start)
	value := v.skipSeparators(nameEnd)
	if value >= len(v) {
		return member{}, false
	}
	name := v[start:nameEnd].Inner()
	if bytes.IndexByte(name, '\\') >= 0 {
		name = v[start:nameEnd].AppendText(nil)
	}
	return member{name: name, start: start, value: value, end: v.skipValue(value)}, true
}

func (v Value) skipSeparators(at int) int {
	for at < len(v) && (v[at] <= ' ' || v[at] == ',' || v[at] == ':') {
		at++
	}
	return at
}

// skipValue returns the end of the value that starts at the offset. It always advances.
func (v Value) skipValue(at int) int {
	switch v[at] {
	case '"':
		return v.skipString(at)
	case '{', '[':
		return v.skipContainer(at)
	}
	at++
	for at < len(v) && v[at] > ' ' && v[at] != ',' && v[at] != '}' && v[at] != ']' {
		at++
	}
	return at
}

func (v Value) skipContainer(at int) int {
	for depth := 0; at < len(v); at++ {
		switch v[at] {
		case '"':
			at = v.skipString(at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return at + 1
			}
		}
	}
	return len(v)
}

func (v Value) skipString(at int) int {
	for at++; ; at++ {
		quote := bytes.IndexByte(v[at:], '"')
		if quote < 0 {
			return len(v)
		}
		at += quote
		escapes := 0
		for v[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at + 1
		}
	}
}

// Count returns how many array elements and object members data holds at any depth. It only
// skims: it counts each empty array or object as one more element, and it does not validate.
func Count(data []byte) (elements, members int) {
	values := 0
	for at := 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			at = Value(data).skipString(at) - 1
		case ',', '[', '{':
			values++
		case ':':
			members++
		}
	}
	return max(0, values-members), members
}
