package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/transcript"
)

// relieveTail gives up what the pre-pass spared, and only if that makes the transcript fit.
func relieveTail(s *analysis.Session, d *draft.Draft, b budget) {
	rollBack := d.Checkpoint()
	if shrinkTail(s, d, b, b.threshold) {
		return
	}
	// Shrinking the tail was not enough. Count how many protected skills must go too, oldest first.
	lost := 0
	for lost < len(s.Skills) && !d.Fits(b.threshold) {
		giveUpSkill(s, d, s.Skills[lost])
		lost++
	}
	fits := d.Fits(b.threshold)
	rollBack()
	if !fits {
		return
	}
	// With those skills gone, some of the rest may stay after all.
	for _, skill := range s.Skills[:lost] {
		giveUpSkill(s, d, skill)
	}
	if !shrinkTail(s, d, b, b.threshold) {
		rollBack()
	}
}

// giveUpSkill prunes a skill, protected or not, wherever that saves room.
func giveUpSkill(s *analysis.Session, d *draft.Draft, skill *analysis.Skill) {
	if skill.LongerThanMarker() {
		d.PruneSkill(skill)
	}
	for _, b := range skill.Shared {
		if d.Now.Intact(b) && s.Of(b).Class == analysis.Output {
			d.Stub(b, "")
		}
	}
}

// shrinkTail takes from the tail, skills apart, the least useful first. It reports whether the draft reached the limit.
func shrinkTail(s *analysis.Session, d *draft.Draft, b budget, limit int) bool {
	open := s.OpenRound()
	for _, block := range s.Transcript.Blocks {
		if block.Row.Index >= s.FirstRow(open) || d.Fits(limit) {
			break
		}
		if isPrunable(s, d, block) {
			d.Stub(block, "")
		}
	}
	removeReasoning(d, open, limit)
	if b.excess > 0 {
		// The newest results cannot fit whole whatever else goes, so the rest of the history stays.
		clipLastOutputs(s, d, limit, b.share(lastOutputShare))
	}
	foldRounds(s, d, open, limit, workingSet{})
	if !d.Fits(limit) {
		d.ShrinkLog(d.Size() - limit)
	}
	if !d.Fits(limit) {
		d.Quotes().ShrinkReports(d.Size() - limit)
	}
	clipLastOutputs(s, d, limit, 0)
	return d.Fits(limit)
}

// lastOutputs returns the outputs that the model has not seen yet.
func lastOutputs(s *analysis.Session) []*transcript.Block {
	rows := transcript.Round{From: s.FirstRow(s.OpenRound()), To: len(s.Transcript.Rows)}
	return slices.DeleteFunc(slices.Clone(s.Transcript.BlocksOf(rows)), func(b *transcript.Block) bool {
		return s.Of(b).Class != analysis.Output || s.Of(b).HoldsProtectedSkill && b.Kind == transcript.Text
	})
}

// clipLastOutputs shortens the longest of the last round's outputs until the
// draft is within the limit, but leaves them floor tokens between them.
func clipLastOutputs(s *analysis.Session, d *draft.Draft, limit, floor int) {
	if d.Fits(limit) {
		return
	}
	outputs := slices.DeleteFunc(lastOutputs(s), d.Now.Removed)
	room := max(floor, d.Now.Tokens(outputs...)-(d.Size()-limit))
	slices.SortStableFunc(outputs, func(a, b *transcript.Block) int { return d.Now.Tokens(a) - d.Now.Tokens(b) })
	for i, b := range outputs {
		if share := room / (len(outputs) - i); d.Now.Tokens(b) > share {
			d.Clip(b, share)
		}
		room -= d.Now.Tokens(b)
	}
}
