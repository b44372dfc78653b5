package transcript

import (
	"bytes"
	"regexp"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/rawjson"
)

// cacheMarkNames are the members with which Anthropic's and OpenAI's parts ask to be cached.
var cacheMarkNames = [...]string{"cache_control", "prompt_cache_breakpoint"}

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
	return bytes.Contains(object, markEnd) || bytes.Contains(object, []byte(`_breakpoint"`)) ||
		bytes.Contains(object, []byte(`Point"`))
}

// deepestMark is the depth of a part inside a result inside a message.
const deepestMark = 2

func lastMarkIn(object rawjson.Value, depth int) (mark cacheMark) {
	if depth > deepestMark || !mayHaveCacheMark(object) {
		return mark
	}
	if point := object.Get(cachePoint); point.IsObject() && depth > 0 {
		return cacheMark{cachePoint, point}
	}
	for _, name := range cacheMarkNames {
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

// UnmarkedRows returns copies of rows, with no cache marks.
func UnmarkedRows(rows []*Row) []rawjson.Value {
	unmarked := make([]rawjson.Value, len(rows))
	for i, row := range rows {
		unmarked[i] = bytes.Clone(WithoutCacheMarks(row.raw))
	}
	return unmarked
}

// WithoutCacheMarks returns a row with no cache mark in it.
func WithoutCacheMarks(row rawjson.Value) rawjson.Value { return removeMarks(row, 0) }

func removeMarks(object rawjson.Value, depth int) rawjson.Value {
	if depth > deepestMark || !object.IsObject() || !mayHaveCacheMark(object) {
		return object
	}
	for _, name := range cacheMarkNames {
		object = object.Without(name)
	}
	for _, list := range partLists {
		var parts []rawjson.Value
		for part := range object.Get(list).Elements() {
			if !part.Get(cachePoint).IsObject() {
				parts = append(parts, removeMarks(part, depth+1))
			}
		}
		if parts != nil {
			object = object.With(list, rawjson.Array(parts))
		}
	}
	return object
}

// MoveCacheMark puts the last cache mark of some rows on the last of the others that can take one.
// That keeps the marks' lifetimes in order, and never adds one.
func (t *Transcript) MoveCacheMark(from []*Row, to []rawjson.Value) {
	var mark cacheMark
	for i := len(from) - 1; i >= 0 && mark.value == nil; i-- {
		mark = lastMarkIn(from[i].raw, 0)
	}
	if mark.value == nil {
		return
	}
	for i, row := range slices.Backward(to) {
		if marked := mark.on(row, t.syntax); marked != nil {
			to[i] = marked
			return
		}
	}
}

// unmarkable are the types of part that have no member for a mark.
var unmarkable = []string{"thinking", "redacted_thinking", "fallback", "mcp_tool_listing", "encrypted_content"}

// on returns a message with the mark on its last part, or nil if that can take none.
func (m cacheMark) on(row rawjson.Value, s *syntax) rawjson.Value {
	list := "content"
	if s.markedList != nil {
		list = s.markedList(row)
	}
	content := row.Get(list)
	parts := slices.Collect(content.Elements())
	if content.IsString() && !content.IsBlank() {
		parts = []rawjson.Value{s.textPart(content)}
	}
	if len(parts) == 0 || row.Get("clear_at").Is(`"next_user_message"`) {
		return nil
	}
	last := parts[len(parts)-1]
	if !last.IsObject() || slices.Contains(unmarkable, last.Get("type").Text()) || last.Get("reasoningContent") != nil {
		return nil
	}
	if m.name == cachePoint && last.Get(cachePoint) == nil {
		last = rawjson.Value("{}")
		parts = append(parts, last)
	}
	parts[len(parts)-1] = last.With(m.name, m.value)
	return row.With(list, rawjson.Array(parts))
}

// excessMarks is how many more cache marks the request has than its format allows.
func (t *Transcript) excessMarks() int {
	if t.syntax.MaxCacheMarks == 0 {
		return 0
	}
	marks := 0
	// Inside a string the quote after the name would be escaped.
	for before, rest, found := bytes.Cut(t.source, markEnd); found; before, rest, found = bytes.Cut(rest, markEnd) {
		if bytes.HasSuffix(before, []byte("cache")) {
			marks++
		}
	}
	return max(0, marks-t.syntax.MaxCacheMarks)
}

var markEnd = []byte(`_control"`)

// CacheLasts is the longest lifetime that the request's marks ask for. It is 0 where a cache needs no marks.
func (t *Transcript) CacheLasts() time.Duration {
	switch {
	case t.syntax.MaxCacheMarks == 0:
		return 0
	case longLifetime.Match(t.source):
		return time.Hour
	}
	return 5 * time.Minute
}

var longLifetime = regexp.MustCompile(`"ttl": ?"1h"`)
