package queue

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
)

// Archive is one tenant's archive. A piece is a compressed message, with chunks if it is large.
type Archive struct {
	conn   *Conn
	tenant string
	// fresh is the age below which a piece is not written again to renew it.
	fresh time.Duration
}

// Archive returns a tenant's archive for reading.
func (c *Conn) Archive(tenant string) *Archive { return &Archive{conn: c, tenant: tenant} }

// Archive returns a tenant's archive for a worker.
func (s *Store) Archive(tenant string) *Archive {
	return &Archive{conn: s.conn, tenant: tenant, fresh: s.maxAgeOf(archiveStream) / 100}
}

func (a *Archive) subjects(id string) func(part string) string {
	return func(part string) string { return events.ArchiveSubject(a.tenant, id, part) }
}

// Get implements [archive.Reader].
func (a *Archive) Get(ctx context.Context, id string) ([]byte, error) {
	head, err := a.conn.readFresh(ctx, a.subjects(id)("head"), a.conn.Read)
	if err != nil {
		return nil, expiredOr(err)
	}
	data, err := a.conn.assemble(ctx, head, a.subjects(id), a.conn.Read)
	return data, expiredOr(err)
}

func expiredOr(err error) error {
	failure, ok := errors.AsType[*events.Failure](err)
	if errors.Is(err, ErrNotFound) || ok && failure.Code == events.PayloadMissing {
		return archive.ErrExpired
	}
	return err
}

// Put implements [archive.Writer].
func (a *Archive) Put(ctx context.Context, id string, data []byte) error {
	compressed, err := compress(data)
	if err != nil {
		return err
	}
	msg := nats.NewMsg(a.subjects(id)("head"))
	msg.Data = compressed
	msg.Header.Set(HeaderEncoding, "zstd")
	msg.Header.Set(HeaderSize, strconv.Itoa(len(data)))
	if len(compressed) > a.conn.inlineLimit() {
		if err := a.conn.storeChunks(ctx, msg, checksum(compressed), a.subjects(id)); err != nil {
			return err
		}
	}
	return a.conn.Publish(ctx, msg)
}

// Renew implements [archive.Writer]. JetStream cannot reset a message's age, so each is stored again.
func (a *Archive) Renew(ctx context.Context, id string) error {
	head, err := a.conn.Read(ctx, a.subjects(id)("head"))
	if err != nil || time.Since(head.Time) < a.fresh {
		return expiredOr(err)
	}
	chunks, _ := strconv.Atoi(header(head.Header, HeaderChunks)) // absent means none
	for n := range chunks {
		chunk, err := a.conn.Read(ctx, a.subjects(id)(strconv.Itoa(n)))
		if err == nil {
			err = a.conn.Publish(ctx, copyOf(chunk, chunk.Subject))
		}
		if err != nil {
			return expiredOr(err)
		}
	}
	return a.conn.Publish(ctx, copyOf(head, head.Subject))
}
