package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v4"

	"golang.org/x/sync/semaphore"

	"github.com/compactd/compactd/internal/gateway/provider"
)

var (
	errTooLarge = errors.New("the request is too large")
	errBusy     = errors.New("too many bytes are in flight; try again")
)

const (
	// uploadTimeout keeps a stalled upload from holding its share of the bytes in flight.
	uploadTimeout = 2 * time.Minute
	// busyTimeout is how long a request waits for that share.
	busyTimeout = 10 * time.Second
)

// body is a request's body, counted among the bytes in flight until it is released.
type body struct {
	// sent is what the agent sent, and plain the same decompressed. Plain is nil if that cannot be done.
	sent, plain []byte

	inflight *semaphore.Weighted
	held     int64
}

func (b *body) release() { b.inflight.Release(b.held) }

// readBody returns a body that must be released, even with an error.
func (g *Gateway) readBody(w http.ResponseWriter, r *http.Request) (b *body, err error) {
	b = &body{inflight: g.inflight}
	limit := g.config.MaxBodyBytes
	// A writer that cannot set deadlines does without.
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Now().Add(uploadTimeout))
	b.sent, err = b.read(r.Context(), r.Body, r.ContentLength, limit)
	if err != nil {
		return b, err
	}
	_ = deadlines.SetReadDeadline(time.Time{})

	encoding := r.Header.Get("Content-Encoding")
	if provider.IsPlain(encoding) {
		b.plain = b.sent
		return b, nil
	}
	reader, err := provider.Decompress(encoding, b.sent)
	if err != nil {
		return b, nil // the provider may be able to read it
	}
	defer reader.Close()
	b.plain, err = b.read(r.Context(), reader, -1, limit)
	if errors.Is(err, errTooLarge) || errors.Is(err, errBusy) {
		return b, err
	}
	return b, nil
}

// discard reads what is left of a refused body. Many clients read no answer
// until they have sent everything, and closing sooner would show them only a reset.
func discard(r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }

// read takes each piece's share of the bytes in flight before it reads that piece. A size of -1 is unknown.
// When it meets a limit, it returns what it has read.
func (b *body) read(ctx context.Context, from io.Reader, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, errTooLarge
	}
	piece := int64(256 << 10)
	if size >= 0 {
		piece = size + 1 // the byte that is not there shows the end
	}
	var data bytes.Buffer
	for {
		if err := b.hold(ctx, piece); err != nil {
			return data.Bytes(), err
		}
		data.Grow(int(piece) + bytes.MinRead)
		_, err := io.CopyN(&data, from, piece)
		switch {
		case int64(data.Len()) > limit:
			return data.Bytes(), errTooLarge
		case errors.Is(err, io.EOF):
			return data.Bytes(), nil
		case err != nil:
			return nil, fmt.Errorf("the request's body could not be read: %w", err)
		}
	}
}

// hold does not queue for its share, since a large request at the head of a queue would stall all small ones.
func (b *body) hold(ctx context.Context, bytes int64) error {
	ctx, cancel := context.WithTimeout(ctx, busyTimeout)
	defer cancel()
	try := func() error {
		if !b.inflight.TryAcquire(bytes) {
			return errBusy
		}
		return nil
	}
	if backoff.Retry(try, backoff.WithContext(backoff.NewConstantBackOff(20*time.Millisecond), ctx)) != nil {
		return errBusy
	}
	b.held += bytes
	return nil
}

// restore returns the request with its whole body, of which a part may have been read.
func (b *body) restore(w http.ResponseWriter, r *http.Request) *http.Request {
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // or it would end a long response
	restored := r.Clone(r.Context())
	restored.Body = io.NopCloser(io.MultiReader(bytes.NewReader(b.sent), r.Body))
	return restored
}

func (g *Gateway) tooLarge() string {
	return fmt.Sprintf("the request is larger than the limit of %d MiB", g.config.MaxBodyBytes>>20)
}

func refusalOfBody(err error) *refusal {
	if errors.Is(err, errBusy) {
		return &refusal{http.StatusServiceUnavailable, err.Error()}
	}
	return &refusal{http.StatusBadRequest, err.Error()}
}
