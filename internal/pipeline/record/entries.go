// Package record decides what the handoff says of the turns that have left: the log, and the assistant's reports.
package record

import (
	"cmp"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// The assistant's words beside a call are quoted if they have more bytes than "Let me run the tests." does.
const leastSaidBytes, mostSaidBytes = 90, 420

// Event is what the log says of one block, before it has a line.
type Event struct {
	number int
	text   string
	rank   notes.Rank
	// wrote are the files that a call wrote.
	wrote []string
}

// EventOf returns what the log says of a block that leaves. It reports false if it says nothing.
func EventOf(s *analysis.Session, b *transcript.Block, archive Archive) (event Event, found bool) {
	call := s.Of(b).Call
	event = Event{rank: notes.Ordinary}
	switch {
	case call != nil && call.Block == b:
		return callEvent(s, call, archive)
	case b.IsText(transcript.RoleAssistant):
		// Replies and reports have a section of their own.
		if len(s.PassagesIn(b)) > 0 || b.Chars < leastSaidBytes {
			return event, false
		}
		event.number = s.CallNumberAfter(b)
		event.text = notes.Said + toolcall.Excerpt(b.Text(), mostSaidBytes)
	case b.Kind == transcript.Text && s.Of(b).Class != analysis.UserWords && toolcall.IsEndNotice(b.Escaped()):
		event.number = s.CallNumberAfter(b) - 1
		event.text = notes.Notice + toolcall.QuoteNotice(b.Text())
	}
	return event, event.text != ""
}

func callEvent(s *analysis.Session, call *analysis.Call, archive Archive) (Event, bool) {
	outcome := s.Outcome(call)
	event := Event{number: call.Number, rank: rankOf(call, outcome)}
	event.text = call.Label() + notes.Arrow + outcome.String()
	switch call.Effect {
	case toolcall.Plan:
		return event, false // the snapshot speaks for it
	case toolcall.Think:
		event.text = notes.Said + toolcall.Excerpt(longestString(call.Block.Text()), mostSaidBytes)
	}
	if recall := archive.Rows(call.Block.Row, cmp.Or(call.Block.Pair, call.Block).Row); recall != "" {
		event.text += " · " + recall
	}
	if call.Wrote(outcome) {
		event.wrote = call.Written
	}
	return event, true
}

func rankOf(call *analysis.Call, outcome toolcall.Outcome) notes.Rank {
	switch {
	case call.OnlyReads():
		return notes.OnlyRead
	case !call.MayAct(), outcome.Ending == toolcall.NotRun:
		return notes.Ordinary
	case call.Effect == toolcall.Act:
		return notes.Action
	}
	return notes.MayHaveActed
}

func longestString(arguments string) (longest string) {
	for _, value := range rawjson.Value(arguments).Strings() {
		if len(value) > len(longest) {
			longest = value.Text()
		}
	}
	return longest
}

// entriesOf gives each event its line. Calls in a row that read the same, such as edits of one file, share one.
func entriesOf(events []Event) (entries []notes.Entry) {
	for len(events) > 0 {
		first := events[0]
		n := 1
		for n < len(events) && events[n].text == first.text && events[n].number == first.number+n {
			n++
		}
		entries = append(entries, notes.NewEntry(first.number, first.number+n-1, first.text, first.rank))
		events = events[n:]
	}
	return entries
}
