package analysis

import (
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// liftHandoffs takes earlier handoffs and summaries off the front of a block's text, and returns the rest.
func (r *reader) liftHandoffs(b *transcript.Block, text string) string {
	// Handoffs in a row are detached as one span, since each cut copies the whole text.
	var lifted rawjson.Span
	for {
		found, span, ok := notes.FindHandoff(text)
		if !ok || r.asksAboutSummary(b, text) || r.session.Err() != nil {
			r.detach(b, lifted)
			return text
		}
		if span.From <= lifted.From && lifted.From <= span.To {
			lifted = rawjson.Span{From: span.From, To: lifted.To + span.To - lifted.From}
		} else {
			r.detach(b, lifted)
			lifted = rawjson.Span(span)
		}
		text = text[:span.From] + text[span.To:]
		r.handoffs = append(r.handoffs, found)
		r.skills.readMarkers(found.Reloads)
		for _, snapshot := range notes.FindSnapshots(found.Snapshot) {
			r.todos.readSnapshot(snapshot.Snapshot, b.Row)
		}
	}
}

func (r *reader) detach(b *transcript.Block, span rawjson.Span) {
	if span.To > span.From {
		r.session.Transcript.Detach(b, span)
	}
}

// asksAboutSummary reports whether text that starts like a summary is a person's message
// about one: it is the newest message of a conversation, and has no closing line.
func (r *reader) asksAboutSummary(b *transcript.Block, text string) bool {
	isNewest := b.Row.Role == transcript.RoleUser && b.Row.Index == len(r.session.Transcript.Rows)-1
	inConversation := r.session.Request != nil || len(r.handoffs) > 0
	return isNewest && inConversation && !strings.Contains(text, "\n"+notes.HandoffEnd)
}

// liftSnapshots takes earlier snapshots out of a block's text. It returns the rest,
// and the snapshots that came after some of it.
func (r *reader) liftSnapshots(b *transcript.Block, text string) (rest string, trailing []notes.Found) {
	trailing = notes.FindSnapshots(text)
	if len(trailing) == 0 {
		return text, nil
	}
	var kept strings.Builder
	spans := make([]rawjson.Span, len(trailing))
	copied := 0
	for i, found := range trailing {
		spans[i] = rawjson.Span(found.Span)
		kept.WriteString(text[copied:found.From])
		copied = found.To
	}
	kept.WriteString(text[copied:])
	r.session.Transcript.Detach(b, spans...)
	if trailing[0].From == 0 {
		r.todos.readSnapshot(trailing[0].Snapshot, b.Row)
		trailing = trailing[1:]
	}
	return kept.String(), trailing
}
