package archive

import (
	"context"
	"time"

	"github.com/compactd/compactd/internal/transcript"
)

// Piece is one stored thing: a compaction's input, or its restore point.
type Piece struct {
	Data []byte
	// Format is the one that the job read its transcript in. A piece stored without one has it detected.
	Format transcript.Format
}

// Reader reads one tenant's archive.
type Reader interface {
	// Get fails with [ErrExpired] if nothing has that id.
	Get(ctx context.Context, id string) (Piece, error)
}

// Writer keeps one tenant's archive.
type Writer interface {
	Reader
	// Put stores a piece, or renews it if it is there.
	Put(ctx context.Context, id string, piece Piece) error
	// Renew restarts a piece's time to live unless little of it has passed, and returns when the piece was
	// last written. The caller passes the latest write that it knows of, or the zero time; if that is recent,
	// nothing is read. It fails with [ErrExpired] if it is too late.
	Renew(ctx context.Context, id string, written time.Time) (time.Time, error)
}
