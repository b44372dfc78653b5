package pipeline

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// roundsThatMustStay returns the rounds that no summary may replace, when those from tail on stay.
func roundsThatMustStay(s *analysis.Session, d *draft.Draft, tail int) map[int]bool {
	stay := map[int]bool{}
	for _, call := range s.Todos.Unapplied {
		stay[s.RoundOf(call.Block.Row)] = true
	}
	// From the newest, since a round that stays can hold on to an older one.
	for round := s.Rounds() - 1; round >= 0; round-- {
		blocks := s.Round(round)
		isStep := blocks[0].Row.Role == transcript.RoleAssistant
		for _, b := range blocks {
			if b.Pinned && isStep || addsToRequest(s, b) || d.OpensSignedTurn(round) {
				stay[round] = true
			}
		}
		for _, b := range blocks {
			if b.FollowUp && (round >= tail || stay[round]) {
				stay[s.RoundOf(b.Pair.Row)] = true
			}
		}
	}
	return stay
}

// addsToRequest reports whether the user spoke in a block after the latest request, without making a new one.
func addsToRequest(s *analysis.Session, b *transcript.Block) bool {
	return s.Request != nil && b.Index > s.RequestBlock && b.Row != s.Request && b.Kind != transcript.Media &&
		s.HoldsUserWords(b)
}

// roundsBesideSkills returns the assistant's rounds that keep a message with a loaded skill apart from the
// user's other messages. Neighbours are joined into one text, in which nothing shows where the skill starts or ends.
func roundsBesideSkills(s *analysis.Session, d *draft.Draft) []int {
	var rounds []int
	// smallest is the cheapest round to keep since the user's last message, or -1.
	smallest := -1
	followsSkill := false
	for round := range s.Rounds() {
		// A report would not do, since it cannot stay without a call.
		mayStayAlone := s.RoleOf(round) == transcript.RoleAssistant && !s.IsReport(round) && s.Holds(round, d.Now.Stays)
		if mayStayAlone && (smallest < 0 || roundTokens(s, d, round) < roundTokens(s, d, smallest)) {
			smallest = round
		}
		isSkill := s.Holds(round, func(b *transcript.Block) bool { return isSkillMessage(s, d, b) })
		isWords := s.RoleOf(round) == transcript.RoleUser && s.Holds(round, s.HoldsUserWords)
		if !isSkill && !isWords {
			continue
		}
		// Of the user's messages before a skill, only the latest request stays.
		followsRequest := s.Request != nil && s.Request.Index < s.FirstRow(round)
		if smallest >= 0 && (followsSkill || isSkill && followsRequest) {
			rounds = append(rounds, smallest)
			followsSkill = false
		}
		followsSkill = followsSkill || isSkill
		smallest = -1
	}
	return rounds
}

// isSkillMessage reports whether a block is a message of its own with a skill's text, which folding leaves in place.
func isSkillMessage(s *analysis.Session, d *draft.Draft, b *transcript.Block) bool {
	return d.HoldsLoadedSkill(b) && b.IsText(transcript.RoleUser) && !b.Row.Answers() && b.Row != s.Request
}

// roundsOfSkill returns the one or two rounds that hold a protected skill's newest copy and the call for it.
func roundsOfSkill(s *analysis.Session, skill *analysis.Skill) (first, last int, found bool) {
	switch {
	case skill.Protection == "":
		return 0, 0, false
	case len(skill.Bodies) == 0:
		last = s.RoundOf(skill.Shared[len(skill.Shared)-1].Row)
		return last, last, true
	}
	first = s.RoundOf(skill.LoadedBy.Row)
	last = s.RoundOf(skill.Bodies[len(skill.Bodies)-1].Row)
	return first, last, last-first <= 1
}

// mayBeSpared reports whether a round can stay while those around it leave. An old request
// would be out of order, a later result would lose its call, and an old plan would come back.
func mayBeSpared(s *analysis.Session, round int) bool {
	return !s.Holds(round, func(b *transcript.Block) bool {
		call := s.Of(b).Call
		plansInScript := call != nil && call.UpdatesTodos && call.Effect != toolcall.Plan && len(s.Todos.Open) == 0 &&
			!s.Todos.IsUnapplied(call)
		return s.HoldsUserWords(b) && b.Index < s.RequestBlock || b.FollowUp || plansInScript
	})
}

// roundTokens is a round's estimate as edited so far.
func roundTokens(s *analysis.Session, d *draft.Draft, round int) int {
	blocks := s.Round(round)
	return s.RoundTokens(round) - transcript.SumTokens(blocks) + d.Now.Tokens(blocks...)
}
