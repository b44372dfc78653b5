package transcript

import (
	"bytes"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
)

// Encode writes the edited transcript in the shape it came in.
func (t *Transcript) Encode(layout Layout) []byte {
	lines := t.arrange(layout)
	rows := make([]rawjson.Value, len(lines))
	for i, l := range lines {
		rows[i] = t.encodeLine(l)
	}
	var system rawjson.Value
	if t.system != nil && layout.System != "" {
		system = t.encodeContent(t.system.content, append(slices.Clone(t.system.Blocks), added(layout.System)))
	}
	return t.Rewrite(rows, system)
}

// EncodeRow writes one edited row, or returns nil if it is gone.
func (t *Transcript) EncodeRow(row *Row) rawjson.Value {
	if !row.Live() {
		return nil
	}
	return t.encodeLine(lineOf(row))
}

// Rewrite returns the input with other rows in its list, and with another
// system prompt outside the list unless that is nil.
func (t *Transcript) Rewrite(rows []rawjson.Value, system rawjson.Value) []byte {
	first := t.Rows[0]
	from := first.offset
	to := t.Rows[len(t.Rows)-1].end()
	before := t.source[:from]
	after := t.source[to:]

	// The space that opens the list is the style of its separators too.
	separator := append([]byte{','}, t.source[t.listOffset+1:from]...)
	if len(t.Rows) > 1 {
		separator = t.source[first.end():t.Rows[1].offset]
	}
	if system != nil && t.system != nil {
		at := t.system.offset
		size := len(t.system.content)
		if at < from {
			before = slices.Concat(before[:at], system, before[at+size:])
		} else {
			after = slices.Concat(after[:at-to], system, after[at-to+size:])
		}
	}
	return rawjson.Join(before, rows, separator, after)
}

// System returns the system prompt that stands outside the list, or nil.
func (t *Transcript) System() rawjson.Value {
	if t.system == nil {
		return nil
	}
	return t.system.content
}

func (r *Row) end() int { return r.offset + len(r.raw) }

func (t *Transcript) encodeLine(l line) rawjson.Value {
	if l.host == nil {
		row := rawjson.Value(t.syntax.userRow)
		return row.With("content", t.encodeContent(row.Get("content"), l.blocks))
	}
	row := l.host.raw
	if l.host.ledBy != nil && l.host.ledBy.Removed() {
		// The provider would look the item up by its id, and miss its reasoning.
		row = row.Without("id")
	}
	switch {
	case l.blocks == nil:
		return row
	case l.blocks[0].slot == wholeRow:
		return t.encodeResult(row, l.blocks[0])
	}

	if content := inSlot(l.blocks, inContent); differ(content, inSlot(l.host.Blocks, inContent)) {
		row = row.With("content", t.encodeContent(l.host.content, content)).Without("api_content")
	}
	if calls := inSlot(l.blocks, inToolCalls); differ(calls, inSlot(l.host.Blocks, inToolCalls)) {
		row = withCalls(row, calls)
	}
	for _, b := range l.host.Blocks {
		switch {
		case b.slot != inMember || !b.Removed():
		case b.raw.IsString():
			row = row.With(b.member, rawjson.Quote("")) // some providers insist on the field
		default:
			row = row.Without(b.member)
		}
	}
	return row
}

func inSlot(blocks []*Block, s slot) []*Block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b *Block) bool { return b.slot != s })
}

func differ(now, original []*Block) bool {
	return !slices.EqualFunc(now, original, func(a, b *Block) bool { return a == b && a.edit == untouched })
}

func withCalls(row rawjson.Value, calls []*Block) rawjson.Value {
	if len(calls) == 0 {
		return row.Without("tool_calls")
	}
	values := make([]rawjson.Value, len(calls))
	for i, call := range calls {
		values[i] = call.raw
	}
	return row.With("tool_calls", rawjson.Array(values))
}

// encodeContent keeps a string a string, unless parts have moved into it.
func (t *Transcript) encodeContent(original rawjson.Value, blocks []*Block) rawjson.Value {
	asParts := original.IsArray() || slices.ContainsFunc(blocks, func(b *Block) bool { return b.raw != nil })
	var values []rawjson.Value
	for _, b := range blocks {
		switch {
		case b.raw == nil && b.isBlankNow():
		case asParts:
			values = append(values, t.encodePart(b))
		default:
			values = append(values, b.text)
		}
	}
	switch {
	case len(values) == 0:
		return rawjson.Value("null")
	case asParts:
		return rawjson.Array(values)
	}
	return rawjson.JoinStrings(values)
}

func (t *Transcript) encodePart(b *Block) rawjson.Value {
	switch {
	case b.raw == nil:
		return t.textPart(b.text)
	case b.edit == untouched:
		return b.raw
	case b.Kind == Result:
		return t.encodeResult(b.raw, b)
	case b.raw.IsString():
		return b.text
	}
	return b.raw.With("text", b.text)
}

func (t *Transcript) encodeResult(object rawjson.Value, b *Block) rawjson.Value {
	if !b.source.IsArray() {
		return object.With(t.syntax.resultMember, b.text)
	}
	part := t.textPart(b.text)
	if bytes.Contains(b.source, []byte(`"cache_control"`)) {
		for old := range b.source.Elements() {
			if mark := old.Get("cache_control"); mark != nil {
				part = part.With("cache_control", mark)
			}
		}
	}
	return object.With(t.syntax.resultMember, rawjson.Array([]rawjson.Value{part}))
}

func (t *Transcript) textPart(text rawjson.Value) rawjson.Value {
	return rawjson.Join(`{"type":"`+t.syntax.textType+`","text":`, []rawjson.Value{text}, "", "}")
}
