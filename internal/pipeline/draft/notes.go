package draft

import (
	"cmp"
	"fmt"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// layout writes the handoff, the snapshot and the rule for the transcript as it now stands.
func (d *Draft) layout(quotes notes.Quotes) transcript.Layout {
	s := d.session
	handoff := notes.Handoff{
		Summary:  d.state.summary,
		Quotes:   quotes,
		Log:      d.state.log,
		Archived: d.archiveNote(),
		Offer:    notes.Offer{Tool: s.Options.RecallTool, Shell: s.Options.ShellTool},
	}
	snapshot := notes.Snapshot{Todos: s.Todos.Open, Age: s.Todos.Age, InDoubt: s.Todos.InDoubt}
	hasMarker := false
	for _, skill := range s.Skills {
		missing := !skill.Available(d.Now)
		markedInPlace := skill.MarkedInPlace(d.Now)
		hasMarker = hasMarker || missing || markedInPlace
		if missing {
			snapshot.Reloads = append(snapshot.Reloads, skill.Reload)
		}
		if missing && !markedInPlace {
			handoff.Reloads = append(handoff.Reloads, skill.Reload)
		}
	}

	layout := transcript.Layout{Lead: d.state.lead}
	switch place := cmp.Or(s.Options.Rule, events.InSystem); {
	case !hasMarker, s.HasRule, place == events.Off:
	case place == events.InSystem && s.Transcript.HasSystem():
		layout.System = notes.Rule
	default:
		handoff.Rule = true
	}
	switch cmp.Or(s.Options.Snapshot, events.Last) {
	case events.InHandoff:
		handoff.Snapshot = snapshot.String()
	case events.Last:
		layout.Last = snapshot.String()
	}
	if sections := handoff.Sections(); len(sections) > 0 || d.needsFrame() {
		layout.First = notes.Frame(sections)
	}
	return layout
}

// needsFrame reports whether there must be a handoff even if it has no section yet: to
// hold the log or the quotes, or to open the conversation in the place of a first turn that has gone.
func (d *Draft) needsFrame() bool {
	opening := d.session.Transcript.Opening()
	return d.state.room.tokens() > 0 || d.state.quotes.tokens() > 0 || opening != nil && !d.Now.Live(opening)
}

func (d *Draft) archiveNote() notes.Archived {
	if d.archive == "" {
		return notes.Archived{}
	}
	s := d.session
	all := archive.Ref{ID: string(d.archive), From: 1, To: len(s.Transcript.Rows)}
	// Attempts at one input can end in different outputs, and each needs its own restore point.
	output := fmt.Append(nil, all.ID, d.Now.Size(), d.state.room.tokens(), d.state.summary,
		d.state.quotes.tokens(), s.Todos.Open, s.Options, d.request.Threshold)
	return notes.Archived{All: all.String(), Point: archive.ID(output)}
}
