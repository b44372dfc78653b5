package pipeline

import (
	"cmp"
	"path"
	"slices"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// workingSet is the latest known text of what the agent is still working on: reads of and writes to the
// files that it keeps touching, small records that it looked up, and delegated reports. The zero value is empty.
type workingSet struct {
	// calls keep their arguments and their results, the most valuable first.
	calls   []*analysis.Call
	results map[*transcript.Block]bool
	rounds  map[int]bool
}

// candidate is a call that could be in the working set.
type candidate struct {
	call  *analysis.Call
	round int
	// nextEdit is the next call that changed the file, if that is before the tail.
	nextEdit *candidate
	heat     float64
	// size includes the later calls on the same file: an agent needs its newest text most.
	size int
}

// worth is heat for each token.
func (c *candidate) worth() float64 {
	// It takes a turn to get even a tiny text again, so tiny texts do not outrank all others.
	const tokensOfTurn = 1000
	return c.heat / float64(c.size+tokensOfTurn)
}

// chooseWorkingSet takes the most valuable calls before the tail that fit in the room.
func chooseWorkingSet(s *analysis.Session, tail, room int) workingSet {
	set := workingSet{results: map[*transcript.Block]bool{}, rounds: map[int]bool{}}
	candidates := candidatesBefore(s, tail)
	warmReads(s, candidates)
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.worth(), a.worth()) })
	for _, c := range candidates {
		if s.Err() != nil {
			break
		}
		needed, cost := set.needs(s, c, room)
		room -= cost
		for _, n := range needed {
			set.calls = append(set.calls, n.call)
			set.results[n.call.Block.Pair] = true
			set.rounds[n.round] = true
		}
	}
	return set
}

// needs returns what the set lacks to hold a candidate, newest first, and its cost. Old text must not
// stay without the edits that followed it, so they come along. It returns nothing if they cannot.
func (set workingSet) needs(s *analysis.Session, c *candidate, room int) (needed []*candidate, cost int) {
	counted := -1
	for ; c != nil && !set.results[c.call.Block.Pair]; c = c.nextEdit {
		cost += c.call.Block.Pair.Tokens()
		if !set.rounds[c.round] && c.round != counted {
			cost += tokensWithStubs(s, c.round)
			counted = c.round
		}
		if cost > room || len(needed) == mostEdits || !mayBeWorkingSet(s, c) {
			return nil, 0
		}
		needed = append(needed, c)
	}
	slices.Reverse(needed)
	return needed, cost
}

// mostEdits is how many later edits a text may bring along. After more, it is better read again.
const mostEdits = 32

// candidatesBefore returns the calls that could be in the working set, newest first.
func candidatesBefore(s *analysis.Session, tail int) []*candidate {
	heat := heatOfFiles(s)
	sizeSince := map[string]int{}
	nextEdit := map[string]*candidate{}
	reread := map[uint64]bool{}
	var candidates []*candidate
	for _, call := range slices.Backward(s.Calls) {
		if call.Block.Kind != transcript.Call || call.Block.Pair == nil {
			continue
		}
		round := s.RoundOf(call.Block.Row)
		size := call.Block.Tokens() + call.Block.Pair.Tokens()
		isOutdated := call.Effect == toolcall.Read && reread[call.ArgumentsHash]
		if call.Effect == toolcall.Read && s.Of(call.Block.Pair).Class == analysis.Output && size > minRead {
			reread[call.ArgumentsHash] = true
		}
		if round >= tail || isOutdated {
			continue
		}
		file := fileOf(call)
		if file == "" {
			if weight := heatOfResult(s, call) * fading(len(s.Calls)-call.Index); weight > 0 {
				candidates = append(candidates, &candidate{call: call, round: round, heat: weight, size: size})
			}
			continue
		}
		sizeSince[file] += size
		c := &candidate{call: call, round: round, nextEdit: nextEdit[file], heat: heat[file], size: sizeSince[file]}
		if call.Effect == toolcall.Read {
			c.heat += heatOfNewRead(len(s.Calls) - call.Index)
		}
		if len(call.Changed) > 0 && !cameToNothing(s, call) {
			nextEdit[file] = c
		}
		candidates = append(candidates, c)
	}
	return candidates
}

func cameToNothing(s *analysis.Session, call *analysis.Call) bool {
	ending := s.Outcome(call).Ending
	return ending == toolcall.Failed || ending == toolcall.NotRun
}

// minRead tells a read that showed a file from one that only gave a notice or an error.
const minRead = 200

// fileOf returns the name of the file that a call changed or read. Folders are left
// out, since one tool may give a path in full and another from the working folder.
func fileOf(call *analysis.Call) string {
	switch {
	case len(call.Changed) > 0:
		return path.Base(call.Changed[0])
	case call.Effect == toolcall.Read && len(call.Paths) > 0:
		return path.Base(call.Paths[0])
	}
	return ""
}

// heatOfResult is the heat of a new result that is no file.
func heatOfResult(s *analysis.Session, call *analysis.Call) float64 {
	const smallRecord = 600
	switch {
	case call.Effect == toolcall.Delegate:
		return 1
	case call.Effect == toolcall.Lookup && call.Block.Pair.Tokens() <= smallRecord && s.Outcome(call).Fact() != "":
		return 0.5
	}
	return 0
}

// mayBeWorkingSet is false for a call that has no text worth keeping, and for a round that must not stay behind.
func mayBeWorkingSet(s *analysis.Session, c *candidate) bool {
	result := s.Of(c.call.Block.Pair)
	hasText := len(c.call.Changed) > 0 || result.Class == analysis.Output && c.call.Block.Pair.Tokens() > draft.MinSaving
	if !hasText || result.SharesSkills || cameToNothing(s, c.call) {
		return false
	}
	// The user's words would be out of order, and an old todo call would hold all later ones.
	return !slices.ContainsFunc(s.Round(c.round), func(b *transcript.Block) bool {
		call := s.Of(b).Call
		return b.Kind == transcript.Result && s.HoldsUserWords(b) || call != nil && call.UpdatesTodos
	})
}

// tokensWithStubs is about what a round takes once its results are stubs and its reasoning has gone.
func tokensWithStubs(s *analysis.Session, round int) int {
	const typicalStub = 30
	total := 0
	for _, b := range s.Round(round) {
		switch b.Kind {
		case transcript.Result:
			total += min(b.Tokens(), typicalStub) + transcript.RowTokens
		case transcript.Reasoning:
		default:
			total += b.Tokens() + transcript.RowTokens
		}
	}
	return total
}

// pruneWorkingSet gives up the working set, the least valuable first, when nothing else is left before the tail.
func pruneWorkingSet(s *analysis.Session, d *draft.Draft, b budget) {
	for _, call := range slices.Backward(b.working.calls) {
		if d.Fits(b.prePassLimit()) {
			return
		}
		if result := call.Block.Pair; isPrunable(s, result) && !isFresh(s, result) {
			d.Stub(result, "")
		}
	}
	foldRounds(s, d, b.tail, b.prePassLimit(), workingSet{})
}
