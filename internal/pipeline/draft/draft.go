// Package draft holds the output while it is being decided. A [Draft] is the only
// thing that edits a transcript, and the only thing that knows the output's size.
package draft

import (
	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/transcript"
)

// Draft is a session with the edits made to it so far. Every edit leaves it valid for
// the provider and keeps [Draft.Size] true. Sizes are uncorrected estimates; see [Scale].
type Draft struct {
	// Now is the transcript as edited so far.
	Now *transcript.View

	edits    *transcript.Overlay
	session  *analysis.Session
	request  *events.Request
	archive  record.Archive
	thinking thinking
	// events holds what the log says of each block that has left, or was tried.
	events map[*transcript.Block]record.Event
	state  state
}

// state is all that edits change, apart from the blocks themselves. A rollback restores it by copying.
type state struct {
	summary    string
	summarized bool
	// lead is the latest request, when its turn was summarized and it stands beside the handoff.
	lead *transcript.Row
	// log is empty until Finish writes it into the room that was held for it.
	log    notes.Log
	room   logRoom
	quotes Quotes

	changes  changes
	measured measurement
}

// Limits bound the parts of the handoff, in tokens.
type Limits struct {
	Log, Reports int
	// Standing bounds the instructions and the user's words that no summary may omit.
	Standing int
}

// New starts a draft.
func New(s *analysis.Session, request *events.Request, limits Limits) *Draft {
	edits := s.Transcript.Edit()
	d := &Draft{
		Now:      &edits.View,
		edits:    edits,
		session:  s,
		request:  request,
		thinking: thinkingOf(s, edits),
		events:   map[*transcript.Block]record.Event{},
	}
	if s.Options.Archive {
		d.archive = record.Archive(archive.ID(request.Transcript))
	}
	d.state = state{summary: s.Previous.Summary, quotes: newQuotes(s, d.Now, limits)}
	earlier := s.Previous.Log
	d.state.room = logRoom{wanted: record.SizeOf(earlier), most: limits.Log, ranges: len(earlier.Numbering)}
	for _, b := range s.Transcript.Blocks {
		if b.Superseded && !s.Hidden(b) {
			d.remove(b)
		}
	}
	d.dropInvalidThinking()
	return d
}

// Size is an upper bound on the output's estimate, with all that compactd adds to it.
func (d *Draft) Size() int {
	return d.Now.Size() + d.state.room.tokens() + d.state.quotes.tokens() + d.measureNotes().tokens
}

// Fits reports whether [Draft.Size] is within the limit. Phases edit until it is, so
// it also reports true once the job has been stopped, which ends their loops.
func (d *Draft) Fits(limit int) bool {
	if d.session.Err() != nil {
		return true
	}
	atLeast := d.Now.Size() + d.state.room.tokens() + d.state.quotes.tokens() + d.notesAtLeast()
	return atLeast <= limit && d.Size() <= limit
}

// Quotes are the passages that the handoff will quote.
func (d *Draft) Quotes() *Quotes { return &d.state.quotes }

// Summarized reports whether a summary has replaced turns.
func (d *Draft) Summarized() bool { return d.state.summarized }

// Checkpoint returns a function that undoes all later edits. It may be called more than once.
func (d *Draft) Checkpoint() (rollBack func()) {
	restoreBlocks := d.edits.Checkpoint()
	saved := d.state
	return func() {
		restoreBlocks()
		d.state = saved
	}
}

// Encode returns the output. Call [Draft.Finish] first, or the handoff has no log.
func (d *Draft) Encode() []byte { return d.Now.Encode(d.layout(d.state.quotes.items())) }

// replace and remove are the only two ways in which a block changes. Neither loses a
// passage: it stays after the replacement, or moves to the handoff.
func (d *Draft) replace(b *transcript.Block, text string) {
	d.state.changes.count(d.session.Of(b), d.Now)
	d.edits.Replace(b, text+d.session.KeptText(b))
	d.correctPointers(b)
}

func (d *Draft) remove(b *transcript.Block) {
	if d.Now.Stays(b) && !b.Pinned {
		d.state.changes.count(d.session.Of(b), d.Now)
		d.state.quotes.add(d.session.PassagesIn(b))
		d.logRemoval(b)
		d.edits.Remove(b)
		d.correctPointers(b)
	}
}

// correctPointers rewrites the results that say "unchanged" or "already loaded" of a text that has just gone.
func (d *Draft) correctPointers(gone *transcript.Block) {
	for _, pointer := range d.session.PointersTo(gone) {
		if d.Now.Intact(pointer) {
			const outcome = "referred to an earlier copy, which has been removed"
			stub := notes.Stub{Call: stubOf(d.session, pointer).Call, Outcome: outcome, Chars: pointer.Chars}
			d.replace(pointer, stub.String())
		}
	}
}
