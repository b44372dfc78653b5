package draft

import (
	"slices"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/tokens"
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
	inRequest := b.Row == s.Request && (meaning.Class == analysis.UserWords || isCommandBody)
	return inRequest || b.Row.Role == transcript.RoleSystem || b.Kind == transcript.Anchor || s.Hidden(b)
}

// RemoveRounds removes the rounds from the given one up to the cut, and the summary
// that stood for earlier ones. It shows how much room a new summary would have.
func (d *Draft) RemoveRounds(cut Cut, from int) {
	d.setSummary("", nil)
	for round := from; round < cut.Before; round++ {
		d.removeRound(round, cut.Spared[round])
	}
	d.dropInvalidThinking()
}

func (d *Draft) removeRound(round int, spared bool) {
	s := d.session
	for _, b := range s.Round(round) {
		if b.Kind == transcript.Call && !b.Removed() && !spared {
			d.reserve(minLists + record.RoomForNames(b))
		}
		// An old todo call must not outlive the later ones that finished it.
		call := s.Of(b).Call
		isTodo := call != nil && call.Effect == toolcall.Plan
		if (!spared || isTodo) && !SurvivesSummary(s, b) {
			d.remove(b)
		}
	}
}

// Summarize puts a summary in the place of the rounds before the cut. The user's messages from
// those rounds are quoted beside it, in at most maxQuotes tokens and as far as the limit allows.
func (d *Draft) Summarize(cut Cut, summary string, maxQuotes, limit int) {
	s := d.session
	d.RemoveRounds(cut, 0)
	d.setSummary(summary, nil)
	d.state.summarized = true
	if s.Request != nil && s.Request.Index < s.FirstRow(cut.Before) {
		d.state.lead = s.Request
	}
	d.dropInvalidThinking()
	d.setSummary(summary, chooseQuotes(s, min(maxQuotes, limit-d.Size())))
}

func (d *Draft) setSummary(summary string, quotes []string) {
	if summary != d.state.summary || !slices.Equal(quotes, d.state.quotes) {
		d.state.summary = summary
		d.state.quotes = quotes
		d.state.changes.others++
	}
}

// chooseQuotes returns the user's removed messages that fit, preferring the newest, in their order.
func chooseQuotes(s *analysis.Session, room int) []string {
	candidates := slices.Clone(s.Previous.Quotes)
	for _, b := range s.Said {
		if b.Removed() {
			candidates = append(candidates, b.Text())
		}
	}
	empty := notes.Handoff{Quotes: []string{""}}
	room -= tokens.Estimate(empty.Sections()[0])
	var chosen []string
	seen := map[string]bool{}
	for _, message := range slices.Backward(candidates) {
		if cost := tokens.Estimate(notes.Quote(message)) + 1; cost <= room && !seen[message] {
			chosen = append(chosen, message)
			seen[message] = true
			room -= cost
		}
	}
	slices.Reverse(chosen)
	return chosen
}
