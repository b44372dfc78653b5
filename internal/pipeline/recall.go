package pipeline

import (
	"fmt"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// The pipeline only writes references, which follow from the input's bytes. The worker stores what they refer to.

// recall says how to get an output back, or returns "" if nothing is archived.
func (j *job) recall(b *transcript.Block) string {
	if j.archiveID == "" || b.Kind != transcript.Result {
		return j.recallRows(b.Row, b.Row)
	}
	ref := archive.Ref{ID: j.archiveID, From: b.Row.Index + 1, To: b.Row.Index + 1}
	for _, other := range b.Row.Blocks[:b.Index-b.Row.Blocks[0].Index+1] {
		if other.Kind == transcript.Result {
			ref.Result++
		}
	}
	return notes.Recall(ref.String())
}

func (j *job) recallRows(first, last *transcript.Row) string {
	if j.archiveID == "" {
		return ""
	}
	return notes.Recall(archive.Ref{ID: j.archiveID, From: first.Index + 1, To: last.Index + 1}.String())
}

func (j *job) archived() notes.Archived {
	if j.archiveID == "" {
		return notes.Archived{}
	}
	// Attempts at one input can end in different outputs, and each needs its own point.
	output := fmt.Append(nil, j.archiveID, j.t.Tokens(), j.reserved, j.summary, j.todos.items, j.request.Options, j.request.Threshold)
	return notes.Archived{All: archive.Ref{ID: j.archiveID, From: 1, To: len(j.t.Rows)}.String(), Point: archive.ID(output)}
}
