package pipeline

import (
	"cmp"
	"math"
	"slices"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// pruneOutputs turns old outputs into stubs, the least valuable first, until the target
// is reached. It spares the working set.
func pruneOutputs(s *analysis.Session, d *draft.Draft, b budget) {
	type candidate struct {
		block *transcript.Block
		tier  int
		// staleness grows with the output's age and size.
		staleness float64
	}
	var candidates []candidate
	for round := range b.tail {
		if s.Err() != nil {
			return
		}
		for _, block := range s.Round(round) {
			if !isPrunable(s, d, block) || isFresh(s, block) || b.summarized.working.results[block] {
				continue
			}
			staleness := float64(s.Rounds()-round) * math.Sqrt(float64(block.Tokens()))
			candidates = append(candidates, candidate{block, tierOf(s, block), staleness})
		}
	}
	slices.SortStableFunc(candidates, func(x, y candidate) int {
		return cmp.Or(x.tier-y.tier, cmp.Compare(y.staleness, x.staleness))
	})
	for _, c := range candidates {
		if d.Fits(b.prePassLimit()) {
			return
		}
		d.Stub(c.block, "")
	}
}

// isPrunable reports whether a block is output that still has its text, and enough of it to matter.
func isPrunable(s *analysis.Session, d *draft.Draft, b *transcript.Block) bool {
	const bulkyMachineText = 200
	meaning := s.Of(b)
	if meaning.Class != analysis.Output || meaning.HoldsProtectedSkill || !d.Now.Intact(b) || b.Pinned {
		return false
	}
	return b.Tokens() > bulkyMachineText || b.Kind == transcript.Result && b.Tokens() > 2*draft.MinSaving
}

// tierOf is 0 for an output that the agent can simply get again, and 1 for one that it cannot.
func tierOf(s *analysis.Session, b *transcript.Block) int {
	switch call := s.Of(b).Call; {
	case call == nil, call.MayAct(), call.Effect == toolcall.Delegate:
		return 1
	case call.Effect == toolcall.Recall && b.Index > s.RequestBlock:
		return 1
	}
	return 0
}

// isFresh reports whether the agent asked for an output again a moment ago: it
// recalled it, or read it again and was told that the earlier copy still holds.
func isFresh(s *analysis.Session, b *transcript.Block) bool {
	call := s.Of(b).Call
	return call != nil && call.Effect == toolcall.Recall && s.IsRecent(b) ||
		slices.ContainsFunc(s.PointersTo(b), s.IsRecent)
}
