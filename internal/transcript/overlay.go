package transcript

import "slices"

// Overlay holds edits to a transcript, which itself never changes. Its View shows the transcript as edited.
type Overlay struct {
	View
	// signed are the signed reasoning blocks that the provider reads.
	signed []*Block
}

// Edit starts an overlay on a measured transcript.
func (t *Transcript) Edit() *Overlay {
	o := &Overlay{View: View{
		t:          t,
		states:     make([]blockState, len(t.Blocks)),
		liveBlocks: make([]int32, len(t.Rows)+1),
		totals:     totals{tokens: t.tokens, firstEdit: len(t.Blocks), openTurn: t.openTurn},
	}}
	for i, b := range t.Blocks {
		o.states[i].tokens = b.tokens
		o.liveBlocks[b.Row.Index+1]++
		if b.Signed && b.Row.Index >= t.Start {
			o.signed = append(o.signed, b)
		}
	}
	o.validSigned = len(o.signed)
	for _, b := range t.Blocks {
		switch {
		case b.trimmed && b.Blank():
			o.Remove(b)
		case b.trimmed:
			o.change(b, blockState{tokens: b.tokens, edit: trimmed})
		}
	}
	return o
}

// Replace puts text in the place of a result, a text or an image, unless that is pinned or irreplaceable.
func (o *Overlay) Replace(b *Block, text string) {
	if b.Pinned || b.Irreplaceable {
		return
	}
	o.change(b, replacedBy(text, o.t.estimateAs(b, text, o.openTurn)))
}

// Remove takes a block out, unless it is pinned. A row goes with its last block.
func (o *Overlay) Remove(b *Block) {
	if b.Pinned {
		return
	}
	o.change(b, blockState{edit: removed})
	if b.Row.Index == o.openTurn-1 {
		o.reopenTurn()
	}
}

// RemoveSignedFrom removes the signed reasoning from a block's index on. A provider that binds
// such reasoning to all that precedes it refuses it once any of that has changed.
func (o *Overlay) RemoveSignedFrom(index int) {
	for o.validSigned > 0 && o.signed[o.validSigned-1].Index >= index {
		o.validSigned--
		o.Remove(o.signed[o.validSigned])
	}
}

// Signed counts the signed reasoning blocks that [Overlay.RemoveSignedFrom] has left, and those that it has removed.
func (o *Overlay) Signed() (left, gone int) { return o.validSigned, len(o.signed) - o.validSigned }

// Checkpoint returns a function that undoes every later edit. It may be called more than once.
func (o *Overlay) Checkpoint() (undo func()) {
	states := slices.Clone(o.states)
	liveBlocks := slices.Clone(o.liveBlocks)
	saved := o.totals
	return func() {
		copy(o.states, states)
		copy(o.liveBlocks, liveBlocks)
		o.totals = saved
	}
}

func (o *Overlay) change(b *Block, next blockState) {
	if o.Removed(b) {
		return
	}
	o.firstEdit = min(o.firstEdit, b.Index)
	o.tokens += int(next.tokens) - o.Tokens(b)
	o.states[b.Index] = next
	if next.edit == removed {
		o.liveBlocks[b.Row.Index+1]--
	}
	if !o.Live(b.Row) {
		o.tokens -= int(b.Row.overhead)
	}
}

// reopenTurn moves the start of the open turn back to the newest user row that remains,
// and counts the encrypted reasoning that the provider then reads again.
func (o *Overlay) reopenTurn() {
	end := o.openTurn
	o.openTurn = o.t.turnStart(end, o.Removed)
	for _, row := range o.t.Rows[o.openTurn:end] {
		for _, b := range row.Blocks {
			if b.sealed > 0 && !o.Removed(b) && !o.t.readsSealed(b, end) {
				added := b.withSealed(o.Tokens(b)) - o.Tokens(b)
				o.states[b.Index].tokens += int32(added)
				o.tokens += added
			}
		}
	}
}
