package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/klauspost/compress/zstd"

	"github.com/compactd/compactd/internal/events"
)

// maxChunks allows the largest body in chunks of 16 KiB.
const maxChunks = events.MaxBodyBytes / (16 << 10)

// decoder is shared for the same reasons as [encoder].
var decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
})

// DecodedSize is the size that a message's body will have, as it declares. Its error is a [*events.Failure].
func (m *Message) DecodedSize() (int, error) {
	if header(m.Header, HeaderEncoding) == "" && header(m.Header, HeaderChunks) == "" &&
		header(m.Header, HeaderBlob) == "" {
		return len(m.Data), nil
	}
	size, err := strconv.Atoi(header(m.Header, HeaderSize))
	switch {
	case err != nil || size < 0:
		return 0, malformed("a compressed or chunked body needs its decoded size in the header %s", HeaderSize)
	case size > events.MaxBodyBytes:
		return 0, malformed("the body declares %d bytes; the limit is %d MiB", size, events.MaxBodyBytes>>20)
	}
	return size, nil
}

// blob returns the id of the message's chunks, or "" if it names none of its own job's.
func (m *Message) blob() string {
	blob := header(m.Header, HeaderBlob)
	if job, nonce := splitBlob(blob); job != events.JobOf(m.Subject).ID || events.CheckName("blob", nonce) != nil {
		return ""
	}
	return blob
}

func splitBlob(blob string) (job, nonce string) {
	at := strings.LastIndexByte(blob, '_')
	return blob[:max(0, at)], blob[at+1:]
}

// Unpack returns a job's message body. A fault of the message is a [*events.Failure];
// any other error is the connection's, and may be transient.
func (c *Conn) Unpack(ctx context.Context, m *Message) ([]byte, error) {
	return c.unpack(ctx, m, c.Read)
}

// reader reads the last message on a subject.
type reader func(ctx context.Context, subject string) (*Message, error)

func (c *Conn) unpack(ctx context.Context, m *Message, recheck reader) ([]byte, error) {
	chunked := header(m.Header, HeaderBlob) != "" || header(m.Header, HeaderChunks) != ""
	if chunked && m.blob() == "" {
		return nil, malformed("the header %s must be the job's id, an underscore, and letters or digits", HeaderBlob)
	}
	// The tenant comes from the subject, so no header can reach another's chunks.
	return c.assemble(ctx, m, blobSubjects(events.JobOf(m.Subject).Tenant, m.blob()), recheck)
}

func (c *Conn) assemble(ctx context.Context, m *Message, subjectOf chunkSubjects, recheck reader) ([]byte, error) {
	return Assemble(m, func(n int) (*Message, error) { return c.readFresh(ctx, subjectOf(strconv.Itoa(n)), recheck) })
}

// Assemble returns the body of a message that may be compressed, and may have its body in chunks.
func Assemble(m *Message, readChunk func(n int) (*Message, error)) ([]byte, error) {
	size, err := m.DecodedSize()
	if err != nil {
		return nil, err
	}
	data := m.Data
	if header(m.Header, HeaderChunks) != "" {
		data, err = readChunks(m, size, readChunk)
		if err != nil {
			return nil, err
		}
	}
	switch encoding := cmp.Or(header(m.Header, HeaderEncoding), "identity"); encoding {
	case "identity":
	case "zstd":
		zstd, err := decoder()
		if err != nil {
			return nil, err
		}
		data, err = zstd.DecodeAll(data, make([]byte, 0, size))
		if err != nil {
			return nil, malformed("the body is not zstd of the declared %d bytes: %v", size, err)
		}
	default:
		return nil, malformed("the header %s is %.20q; use zstd, or leave it out", HeaderEncoding, encoding)
	}
	if len(data) != size {
		return nil, malformed("the body is %d bytes, but %s declares %d", len(data), HeaderSize, size)
	}
	return data, nil
}

func readChunks(m *Message, size int, readChunk func(n int) (*Message, error)) ([]byte, error) {
	chunks, err := strconv.Atoi(header(m.Header, HeaderChunks))
	if err != nil || chunks < 1 || chunks > maxChunks {
		return nil, malformed("the header %s must be a number from 1 to %d", HeaderChunks, maxChunks)
	}
	var data []byte
	for n := range chunks {
		chunk, err := readChunk(n)
		switch {
		case errors.Is(err, ErrNotFound):
			return nil, events.Fail(events.PayloadMissing,
				"chunk %d of %d is missing or has expired; submit the job again as a higher attempt", n, chunks)
		case err != nil:
			return nil, fmt.Errorf("read chunk %d: %w", n, err)
		case len(data)+len(chunk.Data) > size+size/64+1024: // zstd can grow data a little
			return nil, malformed("the chunks hold more than the %d bytes that %s declares", size, HeaderSize)
		case n == 0:
			data = make([]byte, 0, min(size, chunks*len(chunk.Data)))
		}
		data = append(data, chunk.Data...)
	}
	if !strings.EqualFold(checksum(data), header(m.Header, HeaderChecksum)) {
		return nil, malformed("the chunks do not match the SHA-256 in the header %s", HeaderChecksum)
	}
	return data, nil
}

// readFresh looks again for a message that should be there, since a replica can lag.
func (c *Conn) readFresh(ctx context.Context, subject string, recheck reader) (*Message, error) {
	const retries = 7 // under a second in all
	read := reader(c.Read)
	return backoff.RetryWithData(func() (*Message, error) {
		m, err := read(ctx, subject)
		read = recheck
		if !errors.Is(err, ErrNotFound) {
			err = backoff.Permanent(err)
		}
		return m, err
	}, backoff.WithMaxRetries(Pauses(ctx, 5*time.Millisecond, time.Second), retries))
}

func malformed(format string, args ...any) error {
	return events.Fail(events.InvalidEvent, format, args...)
}
