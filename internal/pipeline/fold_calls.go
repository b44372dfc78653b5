package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// foldCalls removes old calls with their results, oldest first, and leaves them to the handoff's lists.
func foldCalls(s *analysis.Session, d *draft.Draft, b budget) {
	foldRounds(s, d, b.tail, b.prePassLimit())
}

// foldRounds goes through the rounds twice: reports and receipts, which cannot be had again, leave last.
func foldRounds(s *analysis.Session, d *draft.Draft, beforeRound, limit int) {
	for _, secondPass := range []bool{false, true} {
		// A todo call may leave only after all earlier ones, or a finished plan would come back.
		todosStay := s.Options.Snapshot == events.Off
		for round := range beforeRound {
			if d.Fits(limit) {
				return
			}
			hasTodos := hasCall(s, round, func(c *analysis.Call) bool { return c.UpdatesTodos })
			irreplaceable := hasCall(s, round, func(c *analysis.Call) bool {
				return c.NeedsReceipt() || c.Effect == toolcall.Delegate
			})
			holdsPlan := hasTodos && (todosStay || hasCall(s, round, s.Todos.IsUnapplied))
			mustWait := irreplaceable && !secondPass || holdsPlan
			folded := !mustWait && isFoldable(s, round) && !d.OpensSignedTurn(round) && d.Fold(round)
			todosStay = todosStay || hasTodos && !folded
		}
	}
}

func hasCall(s *analysis.Session, round int, matches func(*analysis.Call) bool) bool {
	return slices.ContainsFunc(s.Round(round), func(b *transcript.Block) bool {
		return b.Kind == transcript.Call && !b.Removed() && matches(s.Of(b).Call)
	})
}

// isFoldable reports whether a round has calls, and nothing in it depends on them.
func isFoldable(s *analysis.Session, round int) bool {
	var hasCalls, assistantStays, userStays bool
	for _, b := range s.Round(round) {
		switch {
		case b.Removed():
		case b.Kind == transcript.Opaque, b.Kind == transcript.Anchor, b.Pinned, s.Hidden(b):
			return false
		case b.Kind == transcript.Result && !resultMayLeave(s, b):
			return false
		case b.Kind == transcript.Call:
			hasCalls = true
		case !draft.LeavesWithCall(b):
			assistantStays = assistantStays || b.Row.Role == transcript.RoleAssistant
			userStays = userStays || b.Row.Role == transcript.RoleUser
		}
	}
	rows := s.Transcript.Rounds[round]
	userFollows := userStays || nextLiveIsUser(s, rows.To, 1)
	usersWouldMeet := !assistantStays && userFollows && nextLiveIsUser(s, rows.From-1, -1)
	return hasCalls && !usersWouldMeet
}

func resultMayLeave(s *analysis.Session, b *transcript.Block) bool {
	meaning := s.Of(b)
	if b.Pair == nil || meaning.HoldsProtectedSkill || isFresh(s, b) {
		return false
	}
	// A call and its later results are in different rounds. And words that add to the
	// latest request must follow it, which they would not in the handoff.
	if meaning.Call.FollowUp != nil || addsToRequest(s, b) {
		return false
	}
	isOutdatedMarker := meaning.Class == analysis.SkillMarker && meaning.Skill.Available()
	return meaning.Class == analysis.Output || meaning.Class == analysis.Stub || isOutdatedMarker
}

// nextLiveIsUser reports whether the first live row from a place, in a direction, is a user row.
func nextLiveIsUser(s *analysis.Session, from, step int) bool {
	rows := s.Transcript.Rows
	for i := from; i >= 0 && i < len(rows); i += step {
		if rows[i].Live() {
			return rows[i].Role == transcript.RoleUser
		}
	}
	return false
}
