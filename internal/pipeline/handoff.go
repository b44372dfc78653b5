package pipeline

import (
	"cmp"
	"slices"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// draft is all that a job has decided, apart from its edits to blocks.
type draft struct {
	summary              string
	summarized, digested bool
	lists                notes.Lists
	quotes               []string
	// lead is the latest request, when it stands beside the handoff.
	lead *transcript.Row

	// stillSigned counts the signed blocks that precede every edit.
	stillSigned int

	// reserved is the room held for the lists, and receipts the part of it that actions need.
	reserved, receipts int
	// notesTokens is the size of all that compactd adds, valid while notesMeasured.
	notesTokens   int
	notesMeasured bool
	// opensWithNotes is true when they change the very start of the transcript.
	opensWithNotes bool
	hasFrame       bool
	hasSnapshot    bool
}

// handoff writes the three blocks of text, as the transcript now stands.
func (j *job) handoff() transcript.Layout {
	h := notes.Handoff{Summary: j.summary, Quotes: j.quotes, Lists: j.lists, Archived: j.archived()}
	snapshot := notes.Snapshot{Todos: j.todos.items, Age: j.todos.age}
	marked := false
	for _, s := range j.skills {
		inPlace, missing := s.markedInPlace(), !s.available()
		marked = marked || inPlace || missing
		if missing {
			snapshot.Reloads = append(snapshot.Reloads, s.Reload)
		}
		if missing && !inPlace {
			h.Reloads = append(h.Reloads, s.Reload)
		}
	}

	layout := transcript.Layout{Lead: j.lead}
	switch place := cmp.Or(j.request.Options.Rule, events.InSystem); {
	case !marked, j.hasRule, place == events.Off:
	case place == events.InSystem && j.t.HasSystem():
		layout.System = notes.Rule
	default:
		h.Rule = true
	}
	switch j.request.Options.Snapshot {
	case events.InHandoff:
		h.Snapshot = snapshot.String()
	case events.Last, "":
		layout.Last = snapshot.String()
	}
	if sections := h.Sections(); len(sections) > 0 || j.hasLists() || j.lostOpening() {
		layout.First = notes.Frame(sections)
	}
	return layout
}

// lostOpening reports whether the opening turn has gone, so that a handoff must take its place.
func (j *job) lostOpening() bool {
	rows := j.t.Rows[j.t.Start:]
	at := slices.IndexFunc(rows, func(row *transcript.Row) bool { return row.Role != transcript.RoleSystem })
	return at >= 0 && !rows[at].Live()
}

func (j *job) measureNotes() {
	layout := j.handoff()
	j.notesTokens, j.notesMeasured = 0, true
	for _, text := range []string{layout.System, layout.First, layout.Last} {
		if text != "" {
			j.notesTokens += tokens.Estimate(text) + transcript.AddedTokens
		}
	}
	j.hasFrame, j.hasSnapshot = layout.First != "", layout.Last != ""
	j.opensWithNotes = j.hasFrame || layout.System != ""
}

// frameTokens is what adding a section to the handoff costs beyond the section itself.
func (j *job) frameTokens() int {
	const separator = 3
	if j.hasFrame {
		return separator
	}
	return tokens.Estimate(notes.Frame(nil)) + transcript.AddedTokens + separator
}
