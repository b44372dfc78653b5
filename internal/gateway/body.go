package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/room"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

var errTooLarge = errors.New("the request is too large")

const (
	// uploadTimeout bounds a whole upload, and stallTimeout a pause in it.
	uploadTimeout = 2 * time.Minute
	stallTimeout  = 20 * time.Second
)

// body is a request's body, counted among the bytes in flight until it is released.
type body struct {
	// sent is what the agent sent, and plain the same decompressed. Plain is nil if that cannot be done.
	sent, plain []byte
	ticket      *room.Ticket
}

func (b *body) release() {
	b.sent, b.plain = nil, nil
	b.ticket.Release()
}

// readBody returns a body that must be released, even with an error.
func (v visit) readBody(limit int64) (b *body, err error) {
	ctx := v.r.Context()
	b = &body{ticket: v.room.Enter(v.caller.tenant)}
	upload := v.upload()
	if b.sent, err = b.read(ctx, upload, v.r.ContentLength, limit); err != nil {
		return b, err
	}
	_ = upload.control.SetReadDeadline(time.Time{}) // a writer that cannot set deadlines does without
	b.plain = b.sent
	if encoding := v.r.Header.Get("Content-Encoding"); !provider.IsPlain(encoding) {
		if b.plain, err = b.decompress(ctx, encoding, limit); err != nil {
			return b, err
		}
	}
	return b, b.ticket.Take(ctx, workingMemory(b.plain))
}

// decompress returns nil for a body that it cannot read, since the provider may be able to.
func (b *body) decompress(ctx context.Context, encoding string, limit int64) ([]byte, error) {
	reader, err := provider.Decompress(encoding, b.sent)
	if err != nil {
		return nil, nil
	}
	defer reader.Close()
	plain, err := b.read(ctx, reader, -1, limit)
	if errors.Is(err, errTooLarge) || errors.Is(err, room.ErrBusy) {
		return nil, err
	}
	return plain, nil
}

// workingMemory is about what a body's messages and parts take once
// they are parsed. If they are tiny, that is many times the body.
func workingMemory(body []byte) int64 {
	const (
		perElement = 700
		// So few commas are in proportion to the body, and need no closer look.
		bytesPerComma = 24
	)
	// Nearly all are objects. A brace before an escape is in a string, as most of those in source code are.
	elements := bytes.Count(body, []byte("{")) - bytes.Count(body, []byte(`{\`))
	if bytes.Count(body, []byte(",")) > len(body)/bytesPerComma {
		elements, _ = rawjson.Count(body)
	}
	return max(int64(len(body)), perElement*int64(min(elements, transcript.MaxMessages+transcript.MaxBlocks)))
}

// upload reads a request's body, and fails if that stalls.
type upload struct {
	body     io.Reader
	control  *http.ResponseController
	deadline time.Time
}

func (v visit) upload() *upload {
	return &upload{body: v.r.Body, control: http.NewResponseController(v.w), deadline: time.Now().Add(uploadTimeout)}
}

func (u *upload) Read(p []byte) (int, error) {
	_ = u.control.SetReadDeadline(time.Now().Add(min(stallTimeout, time.Until(u.deadline)))) // as in readBody
	return u.body.Read(p)
}

// discardBody reads what is left of a refused body. Many clients read no answer
// until they have sent everything, and closing sooner would show them only a reset.
func (v visit) discardBody() { _, _ = io.Copy(io.Discard, v.upload()) }

// read takes room for a buffer that is never more than a few times what has arrived, whatever size the
// request declares. A size of -1 is unknown. When it meets a limit, it returns what it has read.
func (b *body) read(ctx context.Context, from io.Reader, size, limit int64) ([]byte, error) {
	const firstBuffer, growth = 32 << 10, 8
	if size > limit {
		return nil, errTooLarge
	}
	most := limit
	if size >= 0 {
		most = size
	}
	var data []byte
	for {
		if len(data) == cap(data) {
			// The byte that is not there shows the end.
			next := min(max(firstBuffer, int64(len(data))*growth), most+1)
			if size < 0 {
				next = min(next, max(firstBuffer, 2*int64(len(data))))
			}
			if err := b.ticket.Grow(ctx, next-int64(len(data))); err != nil {
				return data, err
			}
			data = append(make([]byte, 0, next), data...)
		}
		n, err := from.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case int64(len(data)) > most:
			return data, errTooLarge
		case errors.Is(err, io.EOF):
			return data, nil
		case err != nil:
			return nil, fmt.Errorf("the request's body could not be read: %w", err)
		}
	}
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
	if errors.Is(err, room.ErrBusy) {
		return &refusal{http.StatusServiceUnavailable, err.Error()}
	}
	return badRequest(err.Error())
}
