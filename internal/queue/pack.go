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
	if header(msg.Header, HeaderSize) == "" {
		msg.Header.Set(HeaderSize, strconv.Itoa(len(msg.Data)))
	}
	if !how.Uncompressed && header(msg.Header, HeaderEncoding) == "" {
		compressed, err := compress(msg.Data)
		if err != nil {
			return err
		}
		if len(compressed) < len(msg.Data) {
			msg.Data = compressed
			msg.Header.Set(HeaderEncoding, "zstd")
		}
	}
	if len(msg.Data) <= c.inlineLimit() {
		return nil
	}

	// The id starts with the job's, so that a sweep can find who still needs it.
	// It ends in the content's hash, so that sending the same body again stores nothing new.
	job := events.JobOf(msg.Subject)
	sum := checksum(msg.Data)
	blob := job.ID + "_" + sum[:24]
	if how.Ask {
		if err := c.askForRoom(ctx, msg, blob); err != nil {
			return err
		}
	}
	var options []jetstream.PublishOpt
	if how.TTL > 0 {
		options = append(options, jetstream.WithMsgTTL(how.TTL))
	}
	msg.Header.Set(HeaderBlob, blob)
	return c.storeChunks(ctx, msg, sum, blobSubjects(job.Tenant, blob), options...)
}

// chunkSubjects returns the subject of a body's nth chunk.
type chunkSubjects func(n string) string

func blobSubjects(tenant, blob string) chunkSubjects {
	return func(n string) string { return events.BlobSubject(tenant, blob, n) }
}

func compress(data []byte) ([]byte, error) {
	zstd, err := encoder()
	if err != nil {
		return nil, err
	}
	return zstd.EncodeAll(data, make([]byte, 0, len(data)/4)), nil
}

// storeChunks moves a message's body into chunks, numbered from 0.
func (c *Conn) storeChunks(
	ctx context.Context, msg *nats.Msg, sum string, subjectOf chunkSubjects, options ...jetstream.PublishOpt,
) error {
	n := 0
	for chunk := range slices.Chunk(msg.Data, min(maxChunk, c.inlineLimit())) {
		err := c.Publish(ctx, &nats.Msg{Subject: subjectOf(strconv.Itoa(n)), Data: chunk}, options...)
		// A taken subject means that an earlier try did arrive.
		if err != nil && !errors.Is(err, ErrOccupied) {
			return err
		}
		n++
	}
	msg.Header.Set(HeaderChunks, strconv.Itoa(n))
	msg.Header.Set(HeaderChecksum, sum)
	msg.Data = nil
	return nil
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
