package pipeline

import (
	"cmp"
	"slices"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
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

// chooseWorkingSet takes the most valuable calls before the tail that fit in the room.
func chooseWorkingSet(s *analysis.Session, tail, room int) workingSet {
	set := workingSet{results: map[*transcript.Block]bool{}, rounds: map[int]bool{}}
	candidates := candidatesBefore(s, tail)
	warmReads(s, candidates)
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.worth(), a.worth()) })
	rounds := roundCosts{}
	for _, c := range candidates {
		if s.Err() != nil {
			break
		}
		if set.results[c.call.Block.Pair] {
			continue
		}
		needed, cost := set.needs(s, rounds, c, room)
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
func (set workingSet) needs(s *analysis.Session, rounds roundCosts, c *candidate, room int) ([]*candidate, int) {
	cost := 0
	needed := []*candidate{c}
	for i := 0; i < len(needed); i++ {
		n := needed[i]
		round := rounds.of(s, n.round)
		cost += n.call.Block.Pair.Tokens()
		sharesRound := slices.ContainsFunc(needed[:i], func(other *candidate) bool { return other.round == n.round })
		if !set.rounds[n.round] && !sharesRound {
			cost += round.tokens
		}
		if cost > room || round.mustLeave || !mayBeWorkingSet(s, n) {
			return nil, 0
		}
		for _, edit := range n.nextEdits {
			if !set.results[edit.call.Block.Pair] && !slices.Contains(needed, edit) {
				needed = append(needed, edit)
			}
			if len(needed) > mostEdits {
				return nil, 0
			}
		}
	}
	slices.SortFunc(needed, func(a, b *candidate) int { return b.call.Index - a.call.Index })
	return needed, cost
}

// mostEdits is how many later edits a text may bring along. After more, it is better read again.
const mostEdits = 32

// mayBeWorkingSet is false for a call that has no text worth keeping, or that stands beside an old failure.
func mayBeWorkingSet(s *analysis.Session, c *candidate) bool {
	result := s.Of(c.call.Block.Pair)
	hasOutput := result.Class == analysis.Output && c.call.Block.Pair.Tokens() > draft.MinSaving
	hasText := len(c.call.Written) > 0 || hasOutput
	return hasText && !result.SharesSkills && !c.besideOldFailure && !cameToNothing(s, c.call)
}

// roundCost is what it takes to leave a round in the dialogue.
type roundCost struct {
	tokens int
	// mustLeave is true if the user's words would be out of order, or an old todo call would hold all later ones.
	mustLeave bool
}

// roundCosts remembers each round's cost, since one round can have thousands of calls.
type roundCosts map[int]roundCost

func (known roundCosts) of(s *analysis.Session, round int) roundCost {
	if cost, found := known[round]; found {
		return cost
	}
	mustLeave := s.Holds(round, func(b *transcript.Block) bool {
		return b.Kind == transcript.Result && s.HoldsUserWords(b) || s.Of(b).UpdatesTodos()
	})
	known[round] = roundCost{tokens: tokensWithStubs(s, round), mustLeave: mustLeave}
	return known[round]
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
		if result := call.Block.Pair; isPrunable(s, d, result) && !isFresh(s, result) {
			d.Stub(result, "")
		}
	}
	foldRounds(s, d, b.tail, b.prePassLimit(), workingSet{})
}
