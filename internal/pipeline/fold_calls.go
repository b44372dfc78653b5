package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/transcript"
)

// foldCalls moves old rounds into the handoff, from the start, and spares the working set.
func foldCalls(s *analysis.Session, d *draft.Draft, b budget) {
	foldRounds(s, d, b.tail, b.prePassLimit(), b.working)
}

// folder takes rounds out of the dialogue so that what stays is something an honest agent could have written.
// A call leaves with the words that announced it. All that was said before it goes to the handoff first, which
// keeps the user's words in order. And a report leaves with the last call that it tells of.
type folder struct {
	*analysis.Session
	draft *draft.Draft
	// mustStay holds the rounds that may not leave.
	mustStay map[int]bool
	// passed is the first round that has not been folded or spared yet.
	passed int
	// searched is the first round that [folder.movesUserWords] has not looked at.
	searched int
	// turnStays is true while the folder passes a turn of which a call has stayed behind.
	turnStays bool
	// bridge is the report of such a turn, or -1; see [folder.settleBridge].
	bridge int
	// wordsStay is true once the user's words have stayed behind in a result. No later ones may move ahead of them.
	wordsStay, stopped bool
	// todosStay is true once a todo call has stayed. Later ones must too, or a finished plan would come back.
	todosStay bool
}

// foldRounds folds the calls before a round, oldest first, until the draft is within the limit.
func foldRounds(s *analysis.Session, d *draft.Draft, before, limit int, working workingSet) {
	f := folder{
		Session:   s,
		draft:     d,
		mustStay:  roundsThatMustStay(s, d, 0),
		bridge:    -1,
		todosStay: s.Options.Snapshot == events.Off,
	}
	for _, round := range roundsBesideSkills(s, d) {
		f.mustStay[round] = true
	}
	defer f.settleBridge()
	for round := range before {
		// Where calls are written as text, nothing tells them from words, so only a summary may take them.
		hasTextResult := f.Holds(round, func(b *transcript.Block) bool { return s.Of(b).IsTextResult })
		if f.stopped || hasTextResult || d.Fits(limit) {
			return
		}
		if !f.hasLiveCall(round) {
			continue
		}
		if working.rounds[round] || !f.fold(round) {
			f.spare(round)
		}
	}
}

// spare notes what a round that stays demands of the later ones.
func (f *folder) spare(round int) {
	f.todosStay = f.todosStay || f.updatesTodos(round)
	isInResult := func(b *transcript.Block) bool { return b.Kind == transcript.Result && f.isEarlierMessage(b) }
	if !f.wordsStay && f.Holds(round, isInResult) {
		f.wordsStay = true
		f.searched = round // what the user said before may still go to the handoff
	}
}

// fold reports whether a round of calls could leave.
func (f *folder) fold(round int) bool {
	if f.mustStay[round] || f.todosStay && f.updatesTodos(round) || f.Holds(round, f.keepsItsRound) {
		return false
	}
	end, found := f.endOfStep(round)
	f.stopped = f.wordsStay && f.movesUserWords(round, end)
	if !found || f.stopped {
		return false
	}
	f.draft.Fold(round)
	for ; f.passed < end; f.passed++ {
		f.pass(f.passed)
	}
	return true
}

// movesUserWords reports whether folding a round, with all that was said before end, would quote the user.
func (f *folder) movesUserWords(round, end int) bool {
	isOwnMessage := func(b *transcript.Block) bool { return b.Kind != transcript.Result && f.isEarlierMessage(b) }
	for f.searched = max(f.searched, f.passed); f.searched < end; f.searched++ {
		if f.Holds(f.searched, isOwnMessage) {
			return true
		}
	}
	return f.Holds(round, f.isEarlierMessage)
}

// pass moves to the handoff what was said in a round that lies before one that has left.
func (f *folder) pass(round int) {
	switch {
	case f.HasCall(round) || f.mustStay[round]:
		f.draft.FoldUserText(round)
		f.turnStays = f.turnStays || f.hasLiveCall(round)
	case f.IsReport(round) && f.turnStays && f.Transcript.Traits().RefusesUserAfterResult:
		f.dropBridge()
		f.bridge = round
	default:
		f.draft.Fold(round)
		f.turnStays = f.turnStays && !f.isRequest(round)
	}
}

// settleBridge keeps the report of a turn that partly stays, if a user's message comes next. Strict
// chat templates refuse a user's message straight after a result. Otherwise the report goes to the handoff.
func (f *folder) settleBridge() {
	if f.bridge < 0 {
		return
	}
	next := f.bridge + 1
	for next < f.LastRound() && !f.isLive(next) {
		next++
	}
	if f.RoleOf(next) != transcript.RoleUser {
		f.dropBridge()
	}
}

func (f *folder) dropBridge() {
	if f.bridge >= 0 {
		f.draft.Fold(f.bridge)
	}
	f.bridge = -1
}

// endOfStep returns the round at which the dialogue resumes if a round of calls leaves. It
// reports false if there is none, because the transcript ends with the report of those calls.
func (f *folder) endOfStep(round int) (end int, found bool) {
	for end = round + 1; end <= f.LastRound(); end++ {
		isConversation := f.RoleOf(end) == transcript.RoleAssistant && !f.IsReport(end)
		if f.isLive(end) && (isConversation || f.HasCall(end) || f.isRequest(end)) {
			return end, true
		}
	}
	return 0, false
}

func (f *folder) isRequest(round int) bool {
	return f.RoleOf(round) == transcript.RoleUser && f.Holds(round, f.HoldsUserWords)
}

// isEarlierMessage reports whether a block still holds words that the user said before the latest request.
func (f *folder) isEarlierMessage(b *transcript.Block) bool {
	return f.draft.Now.Stays(b) && b.Index < f.RequestBlock && b.Row != f.Request && f.HoldsUserWords(b)
}

func (f *folder) isLive(round int) bool {
	return f.Holds(round, f.draft.Now.Stays)
}

func (f *folder) hasLiveCall(round int) bool {
	return f.Holds(round, func(b *transcript.Block) bool { return f.draft.Now.Stays(b) && f.Of(b).Call != nil })
}

func (f *folder) updatesTodos(round int) bool {
	return f.Holds(round, func(b *transcript.Block) bool { return f.Of(b).UpdatesTodos() })
}

// keepsItsRound reports whether the pre-pass may not take a block away.
func (f *folder) keepsItsRound(b *transcript.Block) bool {
	meaning := f.Of(b)
	if meaning.Invokes != nil && b.Kind == transcript.Call {
		// The call stays with a skill that is still loaded, whose body may be in the next round.
		return f.draft.InvokesLoadedSkill(b)
	}
	isKept := meaning.Call != nil && slices.Contains(f.Options.KeepTools, meaning.Call.Tool)
	isLoaded := f.draft.Now.Intact(b) && b.Kind == transcript.Result && meaning.HoldsProtectedSkill
	return isKept || isLoaded || b.FollowUp || b.Kind == transcript.Anchor || f.Hidden(b) ||
		f.draft.Now.Intact(b) && isFresh(f.Session, b)
}
