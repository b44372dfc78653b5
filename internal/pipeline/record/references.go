package record

import (
	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/transcript"
)

// Archive is the id under which the worker will store the input, or "" if it will not.
// The pipeline only writes references to it, which follow from the input's bytes.
type Archive string

// Block says how to get an output back, or returns "" if nothing is archived.
func (a Archive) Block(b *transcript.Block) string {
	if a == "" || b.Kind != transcript.Result {
		return a.Rows(b.Row, b.Row)
	}
	ref := archive.Ref{ID: string(a), From: b.Row.Index + 1, To: b.Row.Index + 1, Result: int(b.ResultNumber)}
	return notes.Recall(ref.String())
}

// Rows says how to get a range of messages back, or returns "" if nothing is archived.
func (a Archive) Rows(first, last *transcript.Row) string {
	if a == "" {
		return ""
	}
	return notes.Recall(archive.Ref{ID: string(a), From: first.Index + 1, To: last.Index + 1}.String())
}
