package pipeline

import (
	"slices"
	"unicode/utf8"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// relieveTail gives up what the pre-pass spared, and only if that makes the transcript fit.
func (j *job) relieveTail() {
	undo := j.checkpoint()
	if j.relieve(j.threshold) {
		return
	}
	// All else has gone, so this finds the fewest skills that must go too.
	lost := 0
	for ; lost < len(j.skills) && !j.fits(j.threshold); lost++ {
		j.pruneBulkySkill(j.skills[lost])
	}
	fits := j.fits(j.threshold)
	undo()
	if !fits {
		return
	}
	// With those skills gone, some of the rest may stay after all.
	for _, s := range j.skills[:lost] {
		j.pruneBulkySkill(s)
	}
	if !j.relieve(j.threshold) {
		undo()
	}
}

func (j *job) pruneBulkySkill(s *skill) {
	if s.outweighsMarker() {
		j.pruneSkill(s)
	}
	for _, b := range s.shared {
		if b.Intact() {
			j.stubOut(b, "")
		}
	}
}

// relieve takes from the tail, skills apart, the least useful first, until the output is within the limit.
func (j *job) relieve(limit int) bool {
	if j.excess > 0 {
		j.clipLastOutputs(min(limit, j.target), j.share(tailShare))
	}
	lastRow := j.t.Groups[len(j.t.Groups)-1].From
	for _, b := range j.t.Blocks {
		if b.Row.Index >= lastRow || j.fits(limit) {
			break
		}
		if j.prunable(b) {
			j.stubOut(b, "")
		}
	}
	enough := func() bool { return j.fits(limit) }
	j.removeReasoning(len(j.t.Groups)-1, enough)
	j.fold(len(j.t.Groups)-1, enough)
	j.clipLastOutputs(limit, j.share(tailShare)/2)
	if !enough() {
		// The lists shrink, but not below the receipts of the actions that were folded.
		j.reserve(-min(j.size()-limit, max(0, j.reserved-j.receipts-minLists)))
	}
	j.clipLastOutputs(limit, 0)
	return j.fits(limit)
}

// lastOutputs returns the outputs of the last group, which the agent has not yet acted on.
func (j *job) lastOutputs() []*transcript.Block {
	return slices.DeleteFunc(slices.Clone(j.group(len(j.t.Groups)-1)), func(b *transcript.Block) bool {
		return j.items[b.Index].class != output || b.Removed()
	})
}

// clipLastOutputs shortens the longest of the last group's outputs until the
// transcript is within the limit, but leaves them floor tokens between them.
func (j *job) clipLastOutputs(limit, floor int) {
	if j.fits(limit) {
		return
	}
	outputs := j.lastOutputs()
	room := max(floor, sumTokens(outputs)-(j.size()-limit))
	slices.SortStableFunc(outputs, func(a, b *transcript.Block) int { return a.Tokens() - b.Tokens() })
	for i, b := range outputs {
		if share := room / (len(outputs) - i); b.Tokens() > share {
			j.clip(b, share)
		}
		room -= b.Tokens()
	}
}

// clip keeps an output's start and end, in about the given number of tokens.
func (j *job) clip(b *transcript.Block, size int) {
	const minShown, slack = 24, 4
	text, note := b.Text(), j.recall(b)
	if b.Attachments > 0 {
		note = joinNotes(notes.Count(int(b.Attachments))+" attached parts were removed too", note)
	}
	shown := size - tokens.Estimate(notes.Cut(b.Chars, note)) - slack
	if shown < minShown || text == "" {
		j.stubOut(b, "")
		return
	}
	start := tokens.Prefix(text, shown*3/5)
	end := tokens.Suffix(text[len(start):], shown-tokens.Estimate(start))
	cut := b.Chars - utf8.RuneCountInString(start) - utf8.RuneCountInString(end)
	j.replace(b, start+notes.Cut(cut, note)+end)
}
