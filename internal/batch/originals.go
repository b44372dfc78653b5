package batch

import (
	"context"
	"errors"
	"slices"

	"github.com/compactd/compactd/client"
)

// Originals restores a file's transcripts, and reports whether any was archived.
// The others stay as they are, since an export may have sessions that were never compacted.
func Originals(ctx context.Context, c *client.Client, transcripts [][]byte) (_ [][]byte, restored bool, _ error) {
	originals := slices.Clone(transcripts)
	for i, transcript := range transcripts {
		original, err := c.Restore(ctx, transcript)
		if err == nil {
			originals[i] = original
			restored = true
		} else if !errors.Is(err, client.ErrNotArchived) {
			return nil, false, err
		}
	}
	return originals, restored, nil
}
