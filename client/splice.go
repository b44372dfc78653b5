package client

import (
	"errors"

	"github.com/compactd/compactd/internal/splice"
	"github.com/compactd/compactd/internal/transcript"
)

// ErrChanged means that the messages which a result covers were edited after they were sent.
var ErrChanged = splice.ErrChanged

// Splice joins the result to the messages that arrived since it was requested.
// Current is the agent's whole transcript as it is now, and must still start
// with the covered messages; how they are encoded does not matter.
//
// The return value has current's shape and other fields. Signed thinking in the
// new messages follows the request's policy. Nothing checks that it fits.
func (r *Result) Splice(current []byte) ([]byte, error) {
	if err := r.err(); err != nil {
		return nil, err
	}
	compacted := splice.Compacted{
		Format: transcript.Format(r.Format), Messages: r.Covers.Messages,
		Fingerprint: r.Covers.Fingerprint, KeepThinking: r.Thinking == ThinkingKeep,
	}
	if r.TokensAfter < r.TokensBefore {
		compacted.Output = r.Transcript
	}
	joined, err := compacted.Join(current)
	if err != nil && !errors.Is(err, ErrChanged) {
		return nil, invalid(err)
	}
	return joined, err
}
