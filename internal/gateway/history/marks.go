package history

import (
	"bytes"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Agents move their cache marks on every request. So a prefix holds none, and the last mark on the
// turns that it replaces goes on its end. That keeps the marks' lifetimes in order, and never adds one.

// cacheMark is a member that asks for the prompt to be cached up to its part. The zero value is none.
type cacheMark struct {
	name  string
	value rawjson.Value
}

// partLists are the members of a message, or of a part, whose elements can carry a mark.
var partLists = [...]string{"content", "output", "tool_calls"}

// mayHaveCacheMark runs over the whole history on each request. A search stops wherever
// it meets its first byte, so these start at the underscore, which is rarer than a letter.
func mayHaveCacheMark(object rawjson.Value) bool {
	return bytes.Contains(object, []byte(`_control"`)) || bytes.Contains(object, []byte(`_breakpoint"`))
}

func lastCacheMark(rows []*transcript.Row) cacheMark {
	for _, row := range slices.Backward(transcript.RawRows(rows)) {
		if mark := lastMarkIn(row, 0); mark.value != nil {
			return mark
		}
	}
	return cacheMark{}
}

// deepestMark is the depth of a part inside a result inside a message.
const deepestMark = 2

func lastMarkIn(object rawjson.Value, depth int) (mark cacheMark) {
	if depth > deepestMark || !mayHaveCacheMark(object) {
		return mark
	}
	for _, name := range transcript.CacheMarkNames {
		if own := object.Get(name); own.IsObject() {
			return cacheMark{name, own}
		}
	}
	for _, list := range partLists {
		for part := range object.Get(list).Elements() {
			if inner := lastMarkIn(part, depth+1); inner.value != nil {
				mark = inner
			}
		}
	}
	return mark
}

func withoutCacheMarks(row rawjson.Value) rawjson.Value { return removeMarks(row, 0) }

func removeMarks(object rawjson.Value, depth int) rawjson.Value {
	if depth > deepestMark || !object.IsObject() || !mayHaveCacheMark(object) {
		return object
	}
	for _, name := range transcript.CacheMarkNames {
		object = object.Without(name)
	}
	for _, list := range partLists {
		var parts []rawjson.Value
		for part := range object.Get(list).Elements() {
			parts = append(parts, removeMarks(part, depth+1))
		}
		if parts != nil {
			object = object.With(list, rawjson.Array(parts))
		}
	}
	return object
}

// placeOn marks the last of the rows that can take a mark.
func (m cacheMark) placeOn(rows []rawjson.Value, format transcript.Format) {
	for i, row := range slices.Backward(rows) {
		if marked := m.on(row, format); marked != nil {
			rows[i] = marked
			return
		}
	}
}

// unmarkable are the types of part that have no member for a mark.
var unmarkable = []string{"thinking", "redacted_thinking", "fallback", "mcp_tool_listing", "encrypted_content"}

// on returns a message with the mark on its last part, or nil if that can take none.
func (m cacheMark) on(row rawjson.Value, format transcript.Format) rawjson.Value {
	list, textType := "content", "text"
	if format == transcript.Responses {
		textType = "input_text"
		switch kind := row.Get("type").Text(); {
		case kind == "function_call_output", kind == "custom_tool_call_output":
			list = "output"
		case kind != "" && kind != "message", row.Get("role").Is(`"assistant"`):
			return nil // only input parts take a mark
		}
	}
	content := row.Get(list)
	parts := slices.Collect(content.Elements())
	if content.IsString() && !content.IsBlank() {
		parts = []rawjson.Value{rawjson.Value(`{}`).With("type", rawjson.Quote(textType)).With("text", content)}
	}
	if len(parts) == 0 || row.Get("clear_at").Is(`"next_user_message"`) {
		return nil
	}
	last := parts[len(parts)-1]
	if !last.IsObject() || slices.Contains(unmarkable, last.Get("type").Text()) {
		return nil
	}
	parts[len(parts)-1] = last.With(m.name, m.value)
	return row.With(list, rawjson.Array(parts))
}
