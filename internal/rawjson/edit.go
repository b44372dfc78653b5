package rawjson

import (
	"bytes"
	"slices"
)

// With returns a copy of the object in which the named member has the value.
// A new member goes last.
func (v Value) With(name string, value Value) Value {
	var found member
	end := 1
	for m, ok := v.nextMember(1); ok; m, ok = v.nextMember(m.end) {
		if string(m.name) == name {
			found = m
		}
		end = m.end
	}
	if found.end > 0 {
		return slices.Concat(v[:found.value], value, v[found.end:])
	}
	comma := Value(",")
	if end == 1 {
		comma = nil
	}
	return slices.Concat(v[:end], comma, Quote(name), Value(":"), value, v[end:])
}

// Without returns the object without any member of that name.
func (v Value) Without(name string) Value {
	previousEnd := 0
	for m, ok := v.nextMember(1); ok; m, ok = v.nextMember(m.end) {
		if string(m.name) != name {
			previousEnd = m.end
			continue
		}
		if previousEnd > 0 {
			// Remove the member with the comma before it.
			v = slices.Concat(v[:previousEnd], v[m.end:])
			m.end = previousEnd
		} else {
			// The first member has its comma after it.
			v = slices.Concat(v[:m.start], v[v.skipSeparators(m.end):])
			m.end = m.start
		}
	}
	return v
}

// Array returns the values as a JSON array.
func Array(values []Value) Value {
	return Join("[", values, ",", "]")
}

// JoinStrings returns one JSON string that holds the strings, a blank line apart.
func JoinStrings(texts []Value) Value {
	if len(texts) == 1 && texts[0].IsString() {
		return texts[0]
	}
	inner := make([]Value, len(texts))
	for i, text := range texts {
		inner[i] = text.Inner()
	}
	return Join(`"`, inner, `\n\n`, `"`)
}

// Join returns open, the values with the separator between them, and end, in one allocation.
func Join[Text string | []byte](open Text, values []Value, separator, end Text) Value {
	size := len(open) + len(end)
	for _, value := range values {
		size += len(value) + len(separator)
	}
	return AppendJoined(make(Value, 0, size), open, values, separator, end)
}

// AppendJoined appends what [Join] returns.
func AppendJoined[Text string | []byte](dst []byte, open Text, values []Value, separator, end Text) []byte {
	dst = append(dst, open...)
	for i, value := range values {
		if i > 0 {
			dst = append(dst, separator...)
		}
		dst = append(dst, value...)
	}
	return append(dst, end...)
}

// IsBlank reports whether v is absent, null, or a string of nothing but space.
func (v Value) IsBlank() bool {
	if !v.IsString() {
		return v.IsNull()
	}
	if inner := v.Inner(); len(inner) > 0 && inner[0] > ' ' && inner[0] != '\\' {
		return false
	}
	return len(bytes.TrimSpace(v.AppendText(nil))) == 0
}
