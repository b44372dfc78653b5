package transcript

import (
	"bytes"
	"slices"
)

// flawCounts counts flaws by kind.
type flawCounts map[string]int

func (f flawCounts) count(flaw string, found bool) {
	if found {
		f[flaw]++
	}
}

// Flaws counts what a provider could refuse a transcript for, by kind. An edit may leave a flaw but never add one.
func (t *Transcript) Flaws() map[string]int {
	flaws := flawCounts{}
	promptRows := t.PromptRows()
	if promptRows < len(t.Rows) {
		first := t.Rows[promptRows]
		flaws.count("an opening turn that is not the user's", first.Role != RoleUser && first.Blocks[0].Kind != Anchor)
	}
	for _, row := range t.Rows[promptRows:] {
		flaws.count("a system row where Anthropic refuses it", t.isMisplacedSystemRow(row))
	}
	for _, row := range t.Rows {
		flaws.countInRow(row)
		flaws.countBetweenRows(t, row)
	}
	flaws.countMissingSignatures(t)
	if t.syntax.countFlaws != nil {
		t.syntax.countFlaws(flaws, t)
	}
	if excess := t.excessMarks(); excess > 0 {
		flaws["a cache mark beyond the fourth"] = excess
	}
	return flaws
}

func (f flawCounts) countInRow(row *Row) {
	var calls, empty, afterText bool
	for _, b := range row.Blocks {
		f.count("a call without its result", b.Waiting())
		f.count("a result without its call", b.answers && b.Pair == nil)
		f.count("a result after text in its row", b.Kind == Result && afterText)
		f.count("an empty text block", b.raw != nil && b.Blank())
		calls = calls || b.Kind == Call
		empty = empty || b.raw == nil && b.Blank() && !b.Pinned
		afterText = afterText || b.Kind == Text
	}
	f.count("an empty message", empty && !calls)
}

func (f flawCounts) countBetweenRows(t *Transcript, row *Row) {
	first := row.Blocks[0]
	if t.syntax.itemized && row.Role == RoleAssistant && first.Kind != Reasoning && first.Kind != Anchor {
		// The provider looks an item up by its id, and refuses it if it had reasoning that is now missing.
		f.count("an item with an id but no reasoning", row.hasID && row.reasoning == nil)
	}
	if row.Index == 0 {
		return
	}
	previous := t.Rows[row.Index-1]
	alternates := row.Role == RoleUser || row.Role == RoleAssistant && !t.syntax.itemized
	f.count("two rows of one role side by side", alternates && previous.Role == row.Role)
	f.count("an item after the compaction trigger", previous.isTrigger)
	f.count("reasoning that leads to nothing",
		t.syntax.itemized && previous.Blocks[0].Kind == Reasoning && row.Role == RoleUser)
}

// countMissingSignatures counts the steps of the open turn that lack Gemini's signature, if any step has one.
func (f flawCounts) countMissingSignatures(t *Transcript) {
	// A relay's member for reasoning may hold the signatures of other vendors too.
	isSignature := func(b *Block) bool {
		return b.hasSignature && (b.slot != inMember || bytes.Contains(b.raw, []byte("google-gemini")))
	}
	if !slices.ContainsFunc(t.Blocks, isSignature) {
		return
	}
	for _, row := range t.Rows[t.openTurn:] {
		f.count("a step of the open turn without its signature",
			row.countOf(Call) > 0 && !slices.ContainsFunc(row.Blocks, isSignature))
	}
}

func (r *Row) countOf(kind Kind) (n int) {
	for _, b := range r.Blocks {
		if b.Kind == kind {
			n++
		}
	}
	return n
}
