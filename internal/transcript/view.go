package transcript

import "github.com/compactd/compactd/internal/rawjson"

// View is a transcript as an [Overlay] has edited it so far. It can only be read.
type View struct {
	t *Transcript
	// states goes by a block's index.
	states []blockState
	// liveBlocks counts the blocks that remain in each row. The system prompt outside the list has the first place.
	liveBlocks []int32
	totals
}

type totals struct {
	tokens, firstEdit int
	// openTurn is the row after the one in which the user last spoke.
	openTurn int
	// validSigned counts the first signed blocks, which no change precedes.
	validSigned int
}

type blockState struct {
	// replacement is nil unless the block was replaced.
	replacement *rawjson.Value
	tokens      int32
	edit        edit
}

type edit uint8

const (
	untouched edit = iota
	// trimmed text has lost only what compactd added to it earlier; see [Transcript.Trim].
	trimmed
	replaced
	removed
)

func replacedBy(text string, estimate int) blockState {
	quoted := rawjson.Quote(text)
	return blockState{replacement: &quoted, tokens: int32(estimate), edit: replaced}
}

// Size is the estimate for the edited transcript, less what a [Layout] adds.
func (v *View) Size() int { return v.tokens }

// Tokens is the estimate for the blocks as edited. A removed one has none.
func (v *View) Tokens(blocks ...*Block) int {
	total := 0
	for _, b := range blocks {
		total += int(v.states[b.Index].tokens)
	}
	return total
}

// Removed reports whether a block has left.
func (v *View) Removed(b *Block) bool { return v.states[b.Index].edit == removed }

// Stays reports whether a block has not left. It may have been replaced.
func (v *View) Stays(b *Block) bool { return !v.Removed(b) }

// Intact reports whether a block was neither replaced nor removed.
func (v *View) Intact(b *Block) bool { return v.states[b.Index].edit < replaced }

// Live reports whether any of a row's blocks remain.
func (v *View) Live(row *Row) bool { return v.liveBlocks[row.Index+1] > 0 }

// FirstEdit is the index of the first edited block, or the number of blocks if there is none.
func (v *View) FirstEdit() int { return v.firstEdit }

// Requires reports whether a reasoning block must stay while what it led to does. It may leave with its whole round.
func (v *View) Requires(b *Block) bool {
	// Gemini checks the signature of every step of the open turn.
	return b.required || b.Kind == Reasoning && b.hasSignature && b.Row.Index >= v.openTurn
}

// outputBlock is a block with its edit, on its way into the output.
type outputBlock struct {
	*Block
	state blockState
}

// remaining returns the blocks of a row that have not left.
func (v *View) remaining(row *Row) []outputBlock {
	blocks := make([]outputBlock, 0, len(row.Blocks))
	for _, b := range row.Blocks {
		if v.Stays(b) {
			blocks = append(blocks, outputBlock{b, v.states[b.Index]})
		}
	}
	return blocks
}

// text is the block's current text, as JSON.
func (b outputBlock) text() rawjson.Value {
	if b.state.replacement != nil {
		return *b.state.replacement
	}
	return b.source
}

func (b outputBlock) isBlankNow() bool { return b.Kind == Text && b.text().IsBlank() }
