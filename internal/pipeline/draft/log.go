package draft

import (
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// logRoom is the room that is held for the log. The log is written last, into just that room.
type logRoom struct {
	wanted record.Size
	// most bounds the entries. Actions may take twice as much, since an agent that forgets one may repeat it.
	most int
	// ranges counts those in the numbering, or more.
	ranges int
}

// logFrameTokens is the size of the log's heading and its last two lines, and rangeTokens that of one range in those.
var logFrameTokens = tokens.Estimate(notes.Log{
	Unlisted:  notes.Unlisted{Reads: 1000, Others: 1000, MayHaveActed: true},
	Numbering: notes.Numbering{{First: 1000}},
}.String())

const rangeTokens = 8

// separatorTokens is the space between two sections of the handoff.
const separatorTokens = 3

func (r logRoom) entryTokens() int {
	return min(r.wanted.All, max(r.most, min(r.wanted.Actions, 2*r.most)))
}

func (r logRoom) tokens() int {
	if r.wanted.All == 0 && r.ranges == 0 {
		return 0
	}
	return separatorTokens + logFrameTokens + r.ranges*rangeTokens + r.entryTokens()
}

// logRemoval makes room for what the log will say of a block that is about to leave.
func (d *Draft) logRemoval(b *transcript.Block) {
	s := d.session
	room := &d.state.room
	if event, found := d.eventOf(b); found {
		room.wanted.Add(event)
	}
	if call := s.Of(b).Call; call != nil && call.Block == b {
		if call.Index == 0 || !d.Now.Removed(s.Calls[call.Index-1].Block) {
			room.ranges++
		}
	}
}

// eventOf remembers its answers, since a round may leave and come back several times while a summary is planned.
func (d *Draft) eventOf(b *transcript.Block) (record.Event, bool) {
	if event, found := d.events[b]; found {
		return event, true
	}
	event, found := record.EventOf(d.session, b, d.archive)
	if found {
		d.events[b] = event
	}
	return event, found
}

// ShrinkLog gives up so many tokens of the log's room, but not the part that its actions need.
func (d *Draft) ShrinkLog(tokens int) {
	room := &d.state.room
	room.most = max(min(room.most, room.entryTokens()-tokens), min(room.most, room.wanted.Actions), 0)
}

// Finish writes the reports and the log. The log may also use what the edits
// left free below the target. No edit may follow.
func (d *Draft) Finish(target int) {
	d.state.quotes.fitReports()
	if room := d.state.room.tokens(); room > 0 {
		var events []record.Event
		for _, b := range d.session.Transcript.Blocks {
			if event, found := d.events[b]; found && d.Now.Removed(b) {
				events = append(events, event)
			}
		}
		room += max(0, target-d.Size()) - separatorTokens
		d.state.log = record.Log(d.session, events, numberingOf(d.session, d.Now), room)
	}
	d.state.room = logRoom{}
	d.state.changes.others++
	d.dropInvalidThinking()
}

func numberingOf(s *analysis.Session, now *transcript.View) notes.Numbering {
	var staying []int
	for _, call := range s.Calls {
		if now.Stays(call.Block) {
			staying = append(staying, call.Number)
		}
	}
	return notes.NumberingOf(staying, s.NextCall)
}
