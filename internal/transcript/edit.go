package transcript

import (
	"unicode/utf8"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/tokens"
)

// Replace puts text in the place of a result, a text or an image, unless that is pinned or irreplaceable.
func (t *Transcript) Replace(b *Block, text string) {
	if b.Pinned || b.Irreplaceable {
		return
	}
	estimate := tokens.Estimate(text)
	if t.readsSealed(b) {
		estimate = b.withSealed(estimate) // a signature stays on its part
	}
	t.change(b, replacedBy(text, estimate))
}

// Remove takes a block out, unless it is pinned. A row goes with its last block.
func (t *Transcript) Remove(b *Block) {
	if b.Pinned {
		return
	}
	t.change(b, blockState{edit: removed})
	if t.openTurn > t.Start && b.Row.Index == t.openTurn-1 && !b.Row.opensTurn() {
		t.reopenTurn()
	}
}

// Detach separates compactd's own earlier text, the spans, from a text block. It is part
// of reading: the rest counts as the block's original text. A block that is left blank is removed.
func (t *Transcript) Detach(b *Block, spans ...rawjson.Span) {
	b.source = b.source.CutText(spans...)
	if b.source.IsBlank() {
		t.Remove(b)
		// A last row that held only compactd's text must not pass for the last turn.
		last := len(t.Rounds) - 1
		isLastRound := b.Row.Index == len(t.Rows)-1 && t.Rounds[last].From == b.Row.Index
		if last > 0 && isLastRound && !b.Row.Live() {
			t.Rounds = t.Rounds[:last]
		}
		return
	}
	text := b.source.Text()
	b.Chars = utf8.RuneCountInString(text)
	t.change(b, blockState{tokens: int32(tokens.Estimate(text)), edit: trimmed})
}

func (t *Transcript) change(b *Block, next blockState) {
	if b.Removed() {
		return
	}
	t.firstEdit = min(t.firstEdit, b.Index)
	t.set(b, next)
}

func (t *Transcript) set(b *Block, next blockState) {
	row := b.Row
	t.tokens += int(next.tokens - b.tokens)
	switch {
	case next.edit == removed && !b.Removed():
		row.liveBlocks--
		if row.liveBlocks == 0 {
			t.tokens -= int(row.overhead)
		}
	case next.edit != removed && b.Removed():
		row.liveBlocks++
		if row.liveBlocks == 1 {
			t.tokens += int(row.overhead)
		}
	}
	b.blockState = next
}

// FirstEdit is the index of the first edited block, or the number of blocks if there is none.
func (t *Transcript) FirstEdit() int { return t.firstEdit }

// Checkpoint returns a function that undoes every later Replace and Remove.
func (t *Transcript) Checkpoint() (undo func()) {
	firstEdit := t.firstEdit
	openTurn := t.openTurn
	states := make([]blockState, len(t.Blocks))
	for i, b := range t.Blocks {
		states[i] = b.blockState
	}
	return func() {
		for i, b := range t.Blocks {
			t.set(b, states[i])
		}
		t.firstEdit = firstEdit
		t.openTurn = openTurn
	}
}
