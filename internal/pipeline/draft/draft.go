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
	session  *analysis.Session
	request  *events.Request
	archive  record.Archive
	thinking thinking
	// maxLists is the most room that the handoff's lists may take.
	maxLists int
	state    state
}

// state is all that edits change, apart from the blocks themselves. A rollback restores it by copying.
type state struct {
	summary    string
	quotes     []string
	summarized bool
	// lead is the latest request, when its turn was summarized and it stands beside the handoff.
	lead *transcript.Row
	// lists are empty until Finish writes them into the room that was held for them.
	lists notes.Lists
	room  listRoom

	// boundThinking counts the signed reasoning blocks that precede every edit, and so are still valid.
	boundThinking int
	changes       changes
	measured      measurement
}

// New starts a draft. The handoff's lists may take up to maxLists tokens.
func New(s *analysis.Session, request *events.Request, maxLists int) *Draft {
	d := &Draft{session: s, request: request, thinking: thinkingOf(s), maxLists: maxLists}
	if s.Options.Archive {
		d.archive = record.Archive(archive.ID(request.Transcript))
	}
	d.state = state{summary: s.Previous.Summary, quotes: s.Previous.Quotes, boundThinking: len(d.thinking.signed)}
	d.state.room.carryOver(s.Previous.Lists, maxLists)
	d.dropInvalidThinking()
	return d
}

// Size is an upper bound on the output's estimate, with all that compactd adds to it.
func (d *Draft) Size() int {
	return d.session.Transcript.Tokens() + d.state.room.reserved + d.measureNotes().tokens
}

// Fits reports whether [Draft.Size] is within the limit.
func (d *Draft) Fits(limit int) bool {
	atLeast := d.session.Transcript.Tokens() + d.state.room.reserved + d.notesAtLeast()
	return atLeast <= limit && d.Size() <= limit
}

// Summarized reports whether a summary has replaced turns.
func (d *Draft) Summarized() bool { return d.state.summarized }

// Checkpoint returns a function that undoes all later edits. It may be called more than once.
func (d *Draft) Checkpoint() (rollBack func()) {
	restoreBlocks := d.session.Transcript.Checkpoint()
	saved := d.state
	return func() {
		restoreBlocks()
		d.state = saved
	}
}

// Encode returns the output. Call [Draft.Finish] first, or the handoff has no lists.
func (d *Draft) Encode() []byte { return d.session.Transcript.Encode(d.layout()) }

// replace and remove are the only two ways in which a block changes.
func (d *Draft) replace(b *transcript.Block, text string) {
	d.state.changes.count(d.session.Of(b))
	d.session.Transcript.Replace(b, text)
}

func (d *Draft) remove(b *transcript.Block) {
	if !b.Removed() {
		d.state.changes.count(d.session.Of(b))
		d.session.Transcript.Remove(b)
	}
}
