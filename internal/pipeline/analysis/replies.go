package analysis

import (
	"slices"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// HasCall reports whether the assistant called a tool in a round, or the provider ran one.
func (s *Session) HasCall(round int) bool {
	return s.Holds(round, func(b *transcript.Block) bool { return s.Of(b).Call != nil })
}

// IsReport reports whether a round is the assistant's account of calls that it made earlier in the turn.
func (s *Session) IsReport(round int) bool {
	return !s.HasCall(round) && s.Holds(round, func(b *transcript.Block) bool { return s.Of(b).isReport })
}

// readReplies makes passages of the assistant's words that the handoff quotes: its reports, and all that it said
// in a turn without calls. The words that announce a call leave with that call.
func (r *reader) readReplies() {
	s := r.session
	turnHasCalls := false
	for round := range s.Rounds() {
		announces := s.Holds(round, func(b *transcript.Block) bool { return b.Kind == transcript.Call })
		turnHasCalls = turnHasCalls || s.HasCall(round)
		for _, b := range s.Round(round) {
			if s.Of(b).startsTurn {
				turnHasCalls = false
			}
			if !b.IsText(transcript.RoleAssistant) || b.Blank() || s.Hidden(b) {
				continue
			}
			s.meanings[b.Index].isReport = turnHasCalls
			switch {
			case !turnHasCalls:
				r.addReply(b, notes.Reply)
			case !announces:
				r.addReply(b, notes.Report)
			}
		}
	}
	slices.SortStableFunc(r.passages, func(a, b Passage) int { return a.Block.Index - b.Block.Index })
}

func (r *reader) addReply(b *transcript.Block, source notes.Source) {
	r.passages = append(r.passages, Passage{Quote: notes.Quote{Source: source, Text: b.Text()}, Block: b})
}
