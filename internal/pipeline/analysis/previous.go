package analysis

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// liftHandoffs takes earlier handoffs and summaries off the front of a block's text, and returns the rest.
func (r *reader) liftHandoffs(b *transcript.Block, text string) string {
	s := r.session
	for {
		found, span, ok := notes.FindHandoff(text)
		if !ok || r.asksAboutSummary(b, text) {
			return text
		}
		s.Transcript.Detach(b, span.From, span.To)
		text = text[:span.From] + text[span.To:]
		r.sawHandoff = true
		s.Previous.Append(found)
		r.skills.readMarkers(found.Reloads)
		for _, snapshot := range notes.FindSnapshots(found.Snapshot) {
			r.todos.readSnapshot(snapshot.Snapshot, b.Row)
		}
	}
}

// asksAboutSummary reports whether text that starts like a summary is a person's message
// about one: it is the newest message of a conversation, and has no closing line.
func (r *reader) asksAboutSummary(b *transcript.Block, text string) bool {
	isNewest := b.Row.Role == transcript.RoleUser && b.Row.Index == len(r.session.Transcript.Rows)-1
	inConversation := r.session.Request != nil || r.sawHandoff
	return isNewest && inConversation && !strings.Contains(text, "\n"+notes.HandoffEnd)
}

// liftSnapshots takes earlier snapshots out of a block's text. It returns the rest,
// and the snapshots that came after some of it.
func (r *reader) liftSnapshots(b *transcript.Block, text string) (rest string, trailing []notes.Found) {
	trailing = notes.FindSnapshots(text)
	for _, found := range slices.Backward(trailing) {
		r.session.Transcript.Detach(b, found.From, found.To)
		text = text[:found.From] + text[found.To:]
	}
	if len(trailing) > 0 && trailing[0].From == 0 {
		r.todos.readSnapshot(trailing[0].Snapshot, b.Row)
		trailing = trailing[1:]
	}
	return text, trailing
}
