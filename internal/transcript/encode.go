package transcript

import (
	"bytes"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/scratch"
)

// encoder writes rows and their content as JSON, in one format.
type encoder struct {
	view   *View
	syntax *syntax
	// parts holds one list of parts at a time, until that is copied into its row.
	parts *[]byte
}

// Encode writes the edited transcript in the shape it came in.
func (v *View) Encode(layout Layout) []byte {
	t := v.t
	e := encoder{v, t.syntax, new([]byte)}
	defer scratch.Lend(e.parts)()
	output := arrange(v, layout)
	rows := make([]rawjson.Value, len(output))
	for i, out := range output {
		rows[i] = e.encodeRow(out)
	}
	var system rawjson.Value
	if t.system != nil && layout.System != "" {
		blocks := append(v.remaining(t.system), added(layout.System))
		if parts := t.system.raw.Get("parts"); parts != nil {
			system = t.system.raw.With("parts", e.encodeContent(parts, blocks))
		} else {
			system = e.encodeContent(t.system.raw, blocks)
		}
	}
	return t.Rewrite(rows, system)
}

// EncodeRow writes one edited row, or returns nil if it is gone.
func (v *View) EncodeRow(row *Row) rawjson.Value {
	if !v.Live(row) {
		return nil
	}
	return encoder{v, v.t.syntax, new([]byte)}.encodeRow(v.outputOf(row))
}

// Rewrite returns the input with other rows in its list, and with another
// system prompt outside the list unless that is nil.
func (t *Transcript) Rewrite(rows []rawjson.Value, system rawjson.Value) []byte {
	first := t.Rows[0]
	from := first.offset
	to := t.Rows[len(t.Rows)-1].end()
	before := t.source[:from]
	after := t.source[to:]

	// Rows are separated as the first two were. With one row, the space before it shows the style.
	separator := append([]byte{','}, t.source[t.listOffset+1:from]...)
	if len(t.Rows) > 1 {
		separator = t.source[first.end():t.Rows[1].offset]
	}
	if system != nil && t.system != nil {
		at := t.system.offset
		size := len(t.system.raw)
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
	return t.system.raw
}

func (r *Row) end() int { return r.offset + len(r.raw) }

func (e encoder) encodeRow(out outputRow) rawjson.Value {
	member := e.syntax.contentMember
	if out.original == nil {
		row := rawjson.Value(e.syntax.userRow)
		return row.With(member, e.encodeContent(row.Get(member), out.blocks))
	}
	row := out.original.raw
	for _, later := range out.later {
		row = withSettings(row, later)
	}
	if out.original.reasoning != nil && e.view.Removed(out.original.reasoning) {
		// The provider would look the item up by its id, and miss its reasoning.
		row = row.Without("id")
	}
	switch {
	case !out.isChanged:
		return row
	case out.blocks[0].slot == wholeRow:
		return e.syntax.writeResult(e, row, out.blocks[0])
	}

	content := inSlot(out.blocks, inContent)
	if differs(content, out.original, inContent) {
		row = row.With(member, e.encodeContent(out.original.raw.Get(member), content)).Without("api_content")
	}
	calls := inSlot(out.blocks, inToolCalls)
	if differs(calls, out.original, inToolCalls) {
		row = withCalls(row, calls)
	}
	for _, b := range out.original.Blocks {
		switch {
		case b.slot != inMember || e.view.Stays(b):
		case b.raw.IsString():
			row = row.With(b.member.Value(), rawjson.Quote("")) // some providers insist on the field
		default:
			row = row.Without(b.member.Value())
		}
	}
	return row
}

func inSlot(blocks []outputBlock, s slot) []outputBlock {
	return slices.DeleteFunc(slices.Clone(blocks), func(b outputBlock) bool { return b.slot != s })
}

// differs reports whether the blocks of a slot are no longer those that a row had there.
func differs(now []outputBlock, row *Row, s slot) bool {
	original := slices.DeleteFunc(slices.Clone(row.Blocks), func(b *Block) bool { return b.slot != s })
	isSame := func(a outputBlock, b *Block) bool { return a.Block == b && a.state.edit == untouched }
	return !slices.EqualFunc(now, original, isSame)
}

func withCalls(row rawjson.Value, calls []outputBlock) rawjson.Value {
	if len(calls) == 0 {
		return row.Without("tool_calls")
	}
	values := make([]rawjson.Value, len(calls))
	for i, call := range calls {
		values[i] = call.raw
	}
	return row.With("tool_calls", rawjson.Array(values))
}

// encodeContent keeps a string a string, unless parts have moved into it. The next call may overwrite its result.
func (e encoder) encodeContent(original rawjson.Value, blocks []outputBlock) rawjson.Value {
	asParts := original.IsArray() || original == nil && e.syntax.needsParts || e.view.t.NamesTexts() ||
		slices.ContainsFunc(blocks, func(b outputBlock) bool { return b.raw != nil })
	var values []rawjson.Value
	for _, b := range blocks {
		switch {
		case b.raw == nil && b.isBlankNow():
		case asParts:
			values = append(values, e.encodePart(b))
			if b.hasCachePoint {
				values = append(values, cachePointAfter(b.Block))
			}
		default:
			values = append(values, b.text())
		}
	}
	switch {
	case len(values) == 0:
		return rawjson.Value("null")
	case asParts:
		*e.parts = rawjson.AppendJoined((*e.parts)[:0], "[", values, ",", "]")
		return *e.parts
	}
	return rawjson.JoinStrings(values)
}

func (e encoder) encodePart(b outputBlock) rawjson.Value {
	switch {
	case b.raw != nil && b.state.edit == untouched:
		return b.raw
	case b.Kind == Result:
		return e.syntax.writeResult(e, b.raw, b)
	case b.raw == nil, b.Kind == Media:
		return e.syntax.textPart(b.text())
	case b.raw.IsString():
		return b.text()
	}
	return b.raw.With("text", b.text())
}

func writeContentResult(e encoder, object rawjson.Value, b outputBlock) rawjson.Value {
	return object.With("content", e.resultContent(b))
}

// resultContent is the content of a replaced result. A list of parts stays a list and keeps its cache mark.
func (e encoder) resultContent(b outputBlock) rawjson.Value {
	if !b.source.IsArray() {
		return b.text()
	}
	part := e.syntax.textPart(b.text())
	for _, name := range cacheMarkNames {
		if !bytes.Contains(b.source, []byte(name)) {
			continue
		}
		for old := range b.source.Elements() {
			if mark := old.Get(name); mark != nil {
				part = part.With(name, mark)
			}
		}
	}
	return rawjson.Array([]rawjson.Value{part})
}

func (s *syntax) textPart(text rawjson.Value) rawjson.Value {
	return rawjson.Join(s.textPrefix, []rawjson.Value{text}, "", "}")
}
