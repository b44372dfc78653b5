package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/transcript"
)

// foldCalls moves old rounds into the handoff's record, from the start, and spares the working set.
func foldCalls(s *analysis.Session, d *draft.Draft, b budget) {
	foldRounds(s, d, b.tail, b.prePassLimit(), b.working)
}

// folder takes rounds out of the dialogue so that what stays is something an honest agent could have written.
// A call leaves with the words that announced it. All that was said before it goes to the record first, which
// keeps the user's words in order. And a report leaves with the last call that it tells of.
type folder struct {
	session *analysis.Session
	draft   *draft.Draft
	// mustStay holds the rounds that may not leave.
	mustStay map[int]bool
	// passed is the first round that has not been folded or spared yet.
	passed int
	// anyStays is true once a call has stayed behind.
	anyStays bool
	// todosStay is true once a todo call has stayed. Later ones must too, or a finished plan would come back.
	todosStay bool
}

// foldRounds folds the calls before a round, oldest first, until the draft is within the limit.
func foldRounds(s *analysis.Session, d *draft.Draft, before, limit int, working workingSet) {
	f := folder{
		session:   s,
		draft:     d,
		mustStay:  roundsThatMustStay(s, d, 0),
		todosStay: s.Options.Snapshot == events.Off,
	}
	for _, round := range roundsBesideSkills(s) {
		f.mustStay[round] = true
	}
	for round := range before {
		// Where calls are written as text, nothing tells them from words, so only a summary may take them.
		if d.Fits(limit) || f.holds(round, func(b *transcript.Block) bool { return s.Of(b).IsTextResult }) {
			return
		}
		if !f.holds(round, func(b *transcript.Block) bool { return !b.Removed() && s.Of(b).Call != nil }) {
			continue
		}
		if working.rounds[round] || !f.fold(round) {
			f.anyStays = true
			f.todosStay = f.todosStay || f.updatesTodos(round)
		}
	}
}

// fold reports whether a round of calls could leave.
func (f *folder) fold(round int) bool {
	if f.mustStay[round] || f.todosStay && f.updatesTodos(round) || f.holds(round, f.keepsItsRound) {
		return false
	}
	end, found := f.endOfStep(round)
	if !found || !f.draft.Fold(round) {
		return false
	}
	for ; f.passed < end; f.passed++ {
		if f.session.HasCall(f.passed) || f.mustStay[f.passed] {
			f.draft.FoldUserText(f.passed)
		} else {
			f.draft.Fold(f.passed)
		}
	}
	if request := f.session.Request; f.anyStays && request != nil && request.Index < f.session.FirstRow(end) {
		f.draft.LeadWithRequest()
	}
	return true
}

// endOfStep returns the round at which the dialogue resumes if a round of calls leaves. It
// reports false if there is none, because the transcript ends with the report of those calls.
func (f *folder) endOfStep(round int) (end int, found bool) {
	s := f.session
	// In Chat, a user message may not follow the result of an old round that stays; see [draft.Draft.LeadWithRequest].
	// Nor may the reply to that message, which would pass for a report of the old round.
	resumesWithCall := f.anyStays && s.Transcript.Format == transcript.Chat
	for end = round + 1; end <= s.LastRound(); end++ {
		role := s.Round(end)[0].Row.Role
		isRequest := role == transcript.RoleUser && f.holds(end, s.HoldsUserWords)
		isConversation := role == transcript.RoleAssistant && !s.IsReport(end)
		if s.HasCall(end) || (isRequest || isConversation) && !resumesWithCall {
			return end, true
		}
	}
	return 0, false
}

func (f *folder) holds(round int, matches func(*transcript.Block) bool) bool {
	return slices.ContainsFunc(f.session.Round(round), matches)
}

func (f *folder) updatesTodos(round int) bool {
	return f.holds(round, func(b *transcript.Block) bool {
		call := f.session.Of(b).Call
		return call != nil && call.UpdatesTodos
	})
}

// keepsItsRound reports whether the pre-pass may not take a block away.
func (f *folder) keepsItsRound(b *transcript.Block) bool {
	s := f.session
	meaning := s.Of(b)
	if meaning.Invokes != nil && b.Kind == transcript.Call {
		// The call stays with a skill that is still loaded, whose body may be in the next round.
		return meaning.Invokes.Intact() && s.Of(meaning.Invokes).Class == analysis.SkillBody
	}
	isKept := meaning.Call != nil && slices.Contains(s.Options.KeepTools, meaning.Call.Tool)
	isLoaded := b.Intact() && b.Kind == transcript.Result && meaning.HoldsProtectedSkill
	return isKept || isLoaded || b.FollowUp || b.Kind == transcript.Anchor || s.Hidden(b) || b.Intact() && isFresh(s, b)
}
