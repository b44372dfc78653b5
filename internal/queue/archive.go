package queue

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

// headerFormat holds [archive.Piece.Format].
const headerFormat = "Compactd-Format"

// Archive is one tenant's archive. A piece is a compressed message, with chunks if it is large.
type Archive struct {
	conn   *Conn
	tenant string
	// fresh is the age below which a piece is not written again to renew it.
	fresh time.Duration
	// latest has the last word on whether a piece has expired. A worker's asks the leader; a tenant may not.
	latest reader
}

// Archive returns a tenant's archive for reading.
func (c *Conn) Archive(tenant string) *Archive {
	return &Archive{conn: c, tenant: tenant, latest: c.Read}
}

// Archive returns a tenant's archive for a worker.
func (s *Store) Archive(tenant string) *Archive {
	return &Archive{conn: s.conn, tenant: tenant, fresh: s.maxAgeOf(archiveStream) / 100, latest: s.Latest}
}

func (a *Archive) subjects(id string) chunkSubjects {
	return func(part string) string { return events.ArchiveSubject(a.tenant, id, part) }
}

// Get implements [archive.Reader].
func (a *Archive) Get(ctx context.Context, id string) (archive.Piece, error) {
	head, err := a.conn.readFresh(ctx, a.subjects(id)("head"), a.latest)
	if err != nil {
		return archive.Piece{}, expiredOr(err)
	}
	data, err := a.conn.assemble(ctx, head, a.subjects(id), a.latest)
	return archive.Piece{Data: data, Format: transcript.Format(header(head.Header, headerFormat))}, expiredOr(err)
}

func expiredOr(err error) error {
	failure, ok := errors.AsType[*events.Failure](err)
	if errors.Is(err, ErrNotFound) || ok && failure.Code == events.PayloadMissing {
		return archive.ErrExpired
	}
	return err
}

// Put implements [archive.Writer].
func (a *Archive) Put(ctx context.Context, id string, piece archive.Piece) error {
	msg := nats.NewMsg(a.subjects(id)("head"))
	msg.Data = piece.Data
	msg.Header.Set(headerFormat, string(piece.Format))
	if err := Compress(msg); err != nil {
		return err
	}
	if err := a.checkRoom(ctx, int64(len(msg.Data))); err != nil {
		return err
	}
	if len(msg.Data) > a.conn.inlineLimit() {
		if err := a.conn.storeChunks(ctx, msg, a.subjects(id), 0); err != nil {
			return err
		}
	}
	return a.conn.Publish(ctx, msg)
}

// checkRoom refuses a piece if its tenant has its share, and before its first chunk if the last would not fit. Deleting
// chunks after a failed write is not safe: another job may be storing the same piece on the same subjects.
func (a *Archive) checkRoom(ctx context.Context, bytes int64) error {
	info, err := a.conn.streamInfo(ctx, archiveStream)
	if err != nil {
		return nil //nolint:nilerr // the write will meet the same trouble, and knows how to retry
	}
	limit := info.Config.MaxBytes
	if info.Config.Discard != jetstream.DiscardNew {
		limit = 0
	}
	if a.conn.hasItsShare(ctx, info, claim{events.ArchiveSubject(a.tenant, "*", "*"), bytes, limit, usualTimesFree}) {
		return shareTaken(archiveStream)
	}
	if bytes <= int64(a.conn.inlineLimit()) {
		return nil
	}
	bytes += chunkOverhead
	if limit > 0 && int64(info.State.Bytes)+bytes > limit {
		return streamFull(archiveStream)
	}
	if account := a.conn.Store().account(ctx, info.Config); account.limit > 0 && account.used+bytes > account.limit {
		return errAccountFull
	}
	return nil
}

// Renew implements [archive.Writer].
func (a *Archive) Renew(ctx context.Context, id string, written time.Time) (time.Time, error) {
	if time.Since(written) < a.fresh {
		return written, nil
	}
	head, err := a.latest(ctx, a.subjects(id)("head"))
	if err != nil {
		return time.Time{}, expiredOr(err)
	}
	if time.Since(head.Time) < a.fresh {
		return head.Time, nil
	}
	started := time.Now()
	return started, a.rewrite(ctx, id, head)
}

// rewrite stores each message of a piece again, since JetStream cannot reset a message's age.
func (a *Archive) rewrite(ctx context.Context, id string, head *Message) error {
	chunks, _ := strconv.Atoi(header(head.Header, HeaderChunks)) // absent means none
	for n := range chunks {
		chunk, err := a.latest(ctx, a.subjects(id)(strconv.Itoa(n)))
		if err == nil {
			err = a.conn.Publish(ctx, copyOf(chunk, chunk.Subject))
		}
		if err != nil {
			return expiredOr(err)
		}
	}
	renewed := copyOf(head, head.Subject)
	renewed.Header.Set(headerFormat, header(head.Header, headerFormat))
	return a.conn.Publish(ctx, renewed)
}
