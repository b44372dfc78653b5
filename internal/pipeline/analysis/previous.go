package analysis

import (
	"bytes"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// lifted is a text from which earlier handoffs and snapshots were taken. They are compactd's, not the conversation's.
type lifted struct {
	// rest is what remains, and source the same as JSON.
	rest   string
	source rawjson.Value

	handoffs []notes.Handoff
	// opening is a snapshot that came before the rest, and trailing are those that came after some of it.
	opening, trailing []notes.Found
}

// liftAll returns a transcript without earlier handoffs and snapshots, and each text that it read, by block index.
func liftAll(s *Session, k known) (*transcript.Transcript, map[int]*lifted) {
	texts := map[int]*lifted{}
	rest := map[*transcript.Block]rawjson.Value{}
	for _, b := range s.Transcript.Blocks {
		if s.Err() != nil {
			break
		}
		if !b.IsText(transcript.RoleUser) && !mayBeAgentsSummary(b) {
			continue
		}
		text := &lifted{rest: k.text(s, b), source: b.Escaped()}
		texts[b.Index] = text
		if s.Hidden(b) {
			continue
		}
		isNewest := b.Row.Role == transcript.RoleUser && b.Row.Index == len(s.Transcript.Rows)-1
		text.liftHandoffs(isNewest && len(texts) > 1, s.Err)
		if b.Row.Role == transcript.RoleUser {
			text.liftSnapshots()
		}
		if len(text.source) != len(b.Escaped()) {
			rest[b] = text.source
		}
	}
	return s.Transcript.Trim(rest), texts
}

// mayBeAgentsSummary allows for an agent that puts its summary in whichever role keeps the turns alternating.
func mayBeAgentsSummary(b *transcript.Block) bool {
	const searched = 40
	head := b.Escaped()[:min(len(b.Escaped()), searched)]
	return b.IsText(transcript.RoleAssistant) &&
		(bytes.Contains(head, []byte(notes.HandoffStart)) || agents.MayHoldSummary(head))
}

// liftHandoffs takes handoffs and summaries off the front of the text. In the newest message of a conversation,
// text that starts like one and has no closing line is a person's question about one.
func (l *lifted) liftHandoffs(isNewest bool, stopped func() error) {
	// Handoffs in a row are cut as one span, since each cut copies the whole source.
	var pending rawjson.Span
	for stopped() == nil {
		found, span, ok := notes.FindHandoff(l.rest)
		isQuestion := isNewest && !strings.Contains(l.rest, "\n"+notes.HandoffEnd)
		if !ok || isQuestion {
			break
		}
		if span.From <= pending.From && pending.From <= span.To {
			pending = rawjson.Span{From: span.From, To: pending.To + span.To - pending.From}
		} else {
			l.source = l.source.CutText(pending)
			pending = rawjson.Span(span)
		}
		l.rest = l.rest[:span.From] + l.rest[span.To:]
		l.handoffs = append(l.handoffs, found)
	}
	if pending.To > pending.From {
		l.source = l.source.CutText(pending)
	}
}

func (l *lifted) liftSnapshots() {
	l.trailing = notes.FindSnapshots(l.rest)
	if len(l.trailing) == 0 {
		return
	}
	spans := make([]rawjson.Span, len(l.trailing))
	for i, found := range l.trailing {
		spans[i] = rawjson.Span(found.Span)
	}
	l.source = l.source.CutText(spans...)
	l.rest = l.source.Text()
	if l.trailing[0].From == 0 {
		l.opening, l.trailing = l.trailing[:1], l.trailing[1:]
	}
}
