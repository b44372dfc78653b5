package draft

import (
	"cmp"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// Cut says which rounds a summary replaces.
type Cut struct {
	// Before is the first round that stays.
	Before int
	// Spared rounds are older than that, and stay all the same.
	Spared map[int]bool
}

// SurvivesSummary reports whether a block stays even if its round is summarized.
func SurvivesSummary(s *analysis.Session, b *transcript.Block) bool {
	meaning := s.Of(b)
	// A slash command keeps the body that follows it, or the next user text would be taken for that body.
	isCommandBody := meaning.Skill != nil && b.Kind == transcript.Text && !b.Row.Answers()
	inRequest := meaning.InRequest ||
		b.Row == s.Request && b.Kind != transcript.Result && (s.HoldsUserWords(b) || isCommandBody)
	isSystem := b.Row.Role == transcript.RoleSystem && !meaning.Outdated
	isNamed := s.Transcript.NamesTexts() && b.Kind == transcript.Text && meaning.Class == analysis.UserWords
	return inRequest || isNamed || isSystem || b.Pinned || b.Kind == transcript.Anchor || s.Hidden(b)
}

// RemoveRounds removes the rounds from the given one up to the cut, and the summary
// that stood for earlier ones. It shows how much room a new summary would have.
func (d *Draft) RemoveRounds(cut Cut, from int) {
	s := d.session
	d.setSummary("")
	for round := from; round < cut.Before; round++ {
		for _, b := range s.Round(round) {
			isSpared := cut.Spared[round] && !isReplacedPlan(s, s.Of(b).Call)
			if !isSpared && !SurvivesSummary(s, b) {
				d.remove(b)
			}
		}
	}
	d.dropInvalidThinking()
}

// isReplacedPlan reports whether a call only updates the todos, for which the snapshot
// speaks. It leaves even a round that stays, or it could outlive the calls that finished it.
func isReplacedPlan(s *analysis.Session, call *analysis.Call) bool {
	return call != nil && call.Effect == toolcall.Plan && !s.Todos.IsUnapplied(call) &&
		!s.HoldsUserWords(cmp.Or(call.Block.Pair, call.Block))
}

// Summarize puts a summary in the place of the rounds before the cut. The user's ordinary
// messages are quoted beside it, the newest first, as far as the draft stays within the limit,
// or else in leastQuotes tokens.
func (d *Draft) Summarize(cut Cut, summary string, limit, leastQuotes int) {
	s := d.session
	d.RemoveRounds(cut, 0)
	d.setSummary(summary)
	d.state.summarized = true
	d.state.quotes.dropReplies()
	// A summary tells what was learnt, so the calls that only read get no room of their own.
	d.state.room.wanted.All -= d.state.room.wanted.Reads
	d.state.room.wanted.Reads = 0
	if requestMustLead(s, d.Now, cut) {
		d.state.lead = s.Request
	}
	d.dropInvalidThinking()
	d.ShrinkLog(max(0, d.Size()-limit)) // the user's words outrank it
	d.state.quotes.limitWords(max(leastQuotes, limit-d.Size()+d.state.quotes.Optional()))
}

func (d *Draft) setSummary(summary string) {
	if summary != d.state.summary {
		d.state.summary = summary
		d.state.changes.others++
	}
}
