package pipeline

import (
	"cmp"
	"math"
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
	// file is "" for a record or a report.
	file string
	// worth is the chance that the agent needs its text, for its size.
	worth float64
}

// chooseWorkingSet takes the most valuable calls before the tail that fit in the room.
func chooseWorkingSet(s *analysis.Session, tail, room int) workingSet {
	set := workingSet{results: map[*transcript.Block]bool{}, rounds: map[int]bool{}}
	candidates := candidatesBefore(s, tail)
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.worth, a.worth) })
	// A file's calls come newest first. Older text must not stay without the edits that followed it.
	missesEdit := map[string]bool{}
	for _, c := range candidates {
		cost := c.call.Block.Pair.Tokens()
		if !set.rounds[c.round] {
			cost += tokensWithStubs(s, c.round)
		}
		if missesEdit[c.file] {
			continue
		}
		if cost > room || !mayBeWorkingSet(s, c) {
			missesEdit[c.file] = len(c.call.Changed) > 0 && s.Outcome(c.call).Ending != toolcall.Failed
			continue
		}
		room -= cost
		set.calls = append(set.calls, c.call)
		set.results[c.call.Block.Pair] = true
		set.rounds[c.round] = true
	}
	return set
}

// candidatesBefore weighs each call by how much and how lately the agent has worked on its subject.
func candidatesBefore(s *analysis.Session, tail int) []candidate {
	heat := heatOfFiles(s)
	// newer holds the size of each file's later candidates: an agent needs its newest text most.
	newer := map[string]int{}
	reread := map[uint64]bool{}
	var candidates []candidate
	for _, call := range slices.Backward(s.Calls) {
		if call.Block.Kind != transcript.Call || call.Block.Pair == nil {
			continue
		}
		c := candidate{call: call, round: s.RoundOf(call.Block.Row), file: fileOf(call)}
		size := call.Block.Tokens() + call.Block.Pair.Tokens()
		isOutdated := call.Effect == toolcall.Read && reread[call.ArgumentsHash]
		if call.Effect == toolcall.Read && s.Of(call.Block.Pair).Class == analysis.Output && size > minRead {
			reread[call.ArgumentsHash] = true
		}
		if c.round >= tail || isOutdated {
			continue
		}
		weight := weightOfResult(s, call) * fading(len(s.Calls)-call.Index)
		if c.file != "" {
			weight = heat[c.file]
			newer[c.file] += size
			size = newer[c.file]
		}
		if weight > 0 {
			c.worth = weight / math.Sqrt(float64(size+costOfReadingAgain))
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// costOfReadingAgain stands for the turn that it takes, in tokens. It keeps tiny texts from outranking all others.
const costOfReadingAgain = 1000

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

// weightOfResult ranks a result that is no file against one read of a file, which weighs 1.
func weightOfResult(s *analysis.Session, call *analysis.Call) float64 {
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
func mayBeWorkingSet(s *analysis.Session, c candidate) bool {
	result := s.Of(c.call.Block.Pair)
	hasText := len(c.call.Changed) > 0 || result.Class == analysis.Output && c.call.Block.Pair.Tokens() > draft.MinSaving
	if !hasText || result.SharesSkills {
		return false
	}
	if ending := s.Outcome(c.call).Ending; ending == toolcall.Failed || ending == toolcall.NotRun {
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
