package transcript

import (
	"slices"
	"unicode/utf8"

	"github.com/compactd/compactd/internal/rawjson"
)

// Trim returns a copy of the transcript in which text blocks have the given shorter texts. It takes compactd's own
// earlier text out of the messages that carry it. The rest counts as a block's original text.
func (t *Transcript) Trim(rest map[*Block]rawjson.Value) *Transcript {
	if len(rest) == 0 {
		return t
	}
	trimmed := t.clone()
	for original, source := range rest {
		b := trimmed.Blocks[original.Index]
		text := source.Text()
		b.source = source
		b.trimmed = true
		b.Chars = utf8.RuneCountInString(text)
		b.tokens = int32(trimmed.estimateAs(b, text, t.openTurn))
		trimmed.tokens += b.Tokens() - original.Tokens()
	}
	// A last row that held only compactd's text must not pass for the last turn.
	last := len(t.Rounds) - 1
	hasText := func(b *Block) bool { return !b.trimmed || !b.Blank() }
	if last > 0 && !slices.ContainsFunc(trimmed.BlocksOf(t.Rounds[last]), hasText) {
		trimmed.Rounds = t.Rounds[:last]
	}
	return trimmed
}

// clone copies the rows and the blocks, and links the copies with each other.
func (t *Transcript) clone() *Transcript {
	c := *t
	c.Blocks = make([]*Block, len(t.Blocks))
	for i, b := range t.Blocks {
		c.Blocks[i] = new(*b)
	}
	copyOf := func(b *Block) *Block {
		if b == nil {
			return nil
		}
		return c.Blocks[b.Index]
	}
	cloneRow := func(original *Row) *Row {
		row := new(*original)
		row.reasoning = copyOf(original.reasoning)
		row.Blocks = nil
		if n := len(original.Blocks); n > 0 {
			row.Blocks = c.Blocks[original.Blocks[0].Index:][:n:n]
		}
		for _, b := range row.Blocks {
			b.Row = row
			b.Pair = copyOf(b.Pair)
		}
		return row
	}
	c.Rows = make([]*Row, len(t.Rows))
	for i, row := range t.Rows {
		c.Rows[i] = cloneRow(row)
	}
	if t.system != nil {
		c.system = cloneRow(t.system)
	}
	return &c
}
