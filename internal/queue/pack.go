package queue

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

const (
	// headerRoom leaves space for the longer headers of a hand-over.
	headerRoom = 8 << 10
	maxChunk   = 512 << 10
	// minEager is the size below which compressing saves little.
	minEager = 4 << 10
)

// encoder is safe for concurrent use, costly to make, and holds nothing of a job.
var encoder = sync.OnceValues(func() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
})

// Packing says how a large body may travel.
type Packing struct {
	Uncompressed bool
	// Eager compresses a body that would fit as it is, to save storage.
	Eager bool
	// TTL is how long its chunks live; zero is until they are released.
	TTL time.Duration
	// Ask makes sure first that the chunks leave room for others. It is for a new job's event.
	Ask bool
}

func (c *Conn) inlineLimit() int { return max(1<<10, int(c.nc.MaxPayload())-headerRoom) }

// Pack makes a job's message fit the server's limit: its body stays inline if
// it can, is compressed if that is enough, and is otherwise stored in chunks.
func (c *Conn) Pack(ctx context.Context, msg *nats.Msg, how Packing) error {
	eager := how.Eager && len(msg.Data) >= minEager
	if len(msg.Data) <= c.inlineLimit() && !eager {
		return nil
	}
	if !how.Uncompressed {
		if err := Compress(msg); err != nil {
			return err
		}
	}
	if len(msg.Data) <= c.inlineLimit() {
		return nil
	}

	// The id starts with the job's, so that a sweep can find who still needs it.
	// It ends in the content's hash, so that sending the same body again stores nothing new.
	job := events.JobOf(msg.Subject)
	blob := job.ID + "_" + checksum(msg.Data)[:24]
	if how.Ask {
		if err := c.askForRoom(ctx, msg, blob); err != nil {
			return err
		}
	}
	msg.Header.Set(HeaderBlob, blob)
	return c.storeChunks(ctx, msg, blobSubjects(job.Tenant, blob), how.TTL)
}

// chunkSubjects returns the subject of a body's nth chunk.
type chunkSubjects func(n string) string

func blobSubjects(tenant, blob string) chunkSubjects {
	return func(n string) string { return events.BlobSubject(tenant, blob, n) }
}

// Compress compresses a message's body, unless that has been done or would save nothing.
func Compress(msg *nats.Msg) error {
	zstd, err := encoder()
	if err != nil || header(msg.Header, HeaderEncoding) != "" {
		return err
	}
	if compressed := zstd.EncodeAll(msg.Data, make([]byte, 0, len(msg.Data)/4)); len(compressed) < len(msg.Data) {
		msg.Header.Set(HeaderSize, strconv.Itoa(len(msg.Data)))
		msg.Header.Set(HeaderEncoding, "zstd")
		msg.Data = compressed
	}
	return nil
}

// Split takes a message's body out, as chunks of at most so many bytes. [Assemble] puts it together again.
func Split(msg *nats.Msg, size int) [][]byte {
	chunks := slices.Collect(slices.Chunk(msg.Data, size))
	if header(msg.Header, HeaderSize) == "" {
		msg.Header.Set(HeaderSize, strconv.Itoa(len(msg.Data)))
	}
	msg.Header.Set(HeaderChunks, strconv.Itoa(len(chunks)))
	msg.Header.Set(HeaderChecksum, checksum(msg.Data))
	msg.Data = nil
	return chunks
}

// storeChunks moves a message's body into chunks, numbered from 0. If that fails, the message keeps its body.
// With a TTL of zero they have none of their own.
func (c *Conn) storeChunks(ctx context.Context, msg *nats.Msg, subjectOf chunkSubjects, ttl time.Duration) error {
	body := msg.Data
	for n, chunk := range Split(msg, min(maxChunk, c.inlineLimit())) {
		err := c.Publish(ctx, &nats.Msg{Subject: subjectOf(strconv.Itoa(n)), Data: chunk}, jetstream.WithMsgTTL(ttl))
		// A taken subject means that an earlier try did arrive.
		if err != nil && !errors.Is(err, ErrOccupied) {
			msg.Data = body
			return err
		}
	}
	return nil
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
