package history

import (
	"bytes"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Agents move their cache marks on every request. So a prefix holds none, and the last mark on the
// turns that it replaces goes on its end. That keeps the marks' lifetimes in order, and never adds one.

const cacheControl = "cache_control"

// mayHaveCacheMark runs over the whole history on each request. A search stops wherever
// it meets its first byte, so the first one starts at the underscore, which is rarer than a quote.
func mayHaveCacheMark(object rawjson.Value) bool {
	return bytes.Contains(object, []byte(`_control"`)) && bytes.Contains(object, []byte(`"`+cacheControl+`"`))
}

func lastCacheMark(rows []*transcript.Row) rawjson.Value {
	for _, row := range slices.Backward(transcript.RawRows(rows)) {
		if mark := lastMarkIn(row); mark != nil {
			return mark
		}
	}
	return nil
}

// lastMarkIn searches a message or a part, and the parts of its content.
func lastMarkIn(object rawjson.Value) (mark rawjson.Value) {
	if !mayHaveCacheMark(object) {
		return nil
	}
	if own := object.Get(cacheControl); own.IsObject() {
		return own
	}
	for part := range object.Get("content").Elements() {
		if inner := lastMarkIn(part); inner != nil {
			mark = inner
		}
	}
	return mark
}

func withoutCacheMarks(object rawjson.Value) rawjson.Value {
	if !object.IsObject() || !mayHaveCacheMark(object) {
		return object
	}
	object = object.Without(cacheControl)
	content := object.Get("content")
	if !content.IsArray() {
		return object
	}
	var parts []rawjson.Value
	for part := range content.Elements() {
		parts = append(parts, withoutCacheMarks(part))
	}
	return object.With("content", rawjson.Array(parts))
}

// withCacheMark marks a message's last part. A message that has no part that can be marked stays as it is.
func withCacheMark(row, mark rawjson.Value) rawjson.Value {
	content := row.Get("content")
	parts := slices.Collect(content.Elements())
	if content.IsString() && !content.IsBlank() {
		parts = []rawjson.Value{rawjson.Value(`{"type":"text"}`).With("text", content)}
	}
	if len(parts) == 0 {
		return row
	}
	last := parts[len(parts)-1]
	if !last.IsObject() || strings.HasSuffix(last.Get("type").Text(), "thinking") {
		return row
	}
	parts[len(parts)-1] = last.With(cacheControl, mark)
	return row.With("content", rawjson.Array(parts))
}
