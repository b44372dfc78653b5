package provider

import (
	"io"
	"net/http"
	"time"
)

// A refusal is short, although a stream's opening events repeat the request's tools.
const mostPeeked = 1 << 20

// peek reads the start of a body and puts it back. It stops once it has waited as long as patience says for that start.
func peek(response *http.Response, patience func(start []byte) time.Duration) []byte {
	body := &peeked{ReadCloser: response.Body}
	response.Body = body
	started := time.Now()
	for body.err == nil && len(body.start) < mostPeeked {
		left := patience(body.start) - time.Since(started)
		if left <= 0 {
			break
		}
		body.readAhead()
		select {
		case next := <-body.pending:
			body.take(next)
		case <-time.After(left):
			return body.start
		}
	}
	return body.start
}

// peeked is a body whose start has been read already.
type peeked struct {
	io.ReadCloser
	start []byte
	err   error
	// pending is not nil while a read is under way.
	pending chan chunk
}

type chunk struct {
	data []byte
	err  error
}

func (p *peeked) readAhead() {
	pending := make(chan chunk, 1)
	p.pending = pending
	go func() {
		data := make([]byte, 32<<10)
		n, err := p.ReadCloser.Read(data)
		pending <- chunk{data[:n], err}
	}()
}

func (p *peeked) take(next chunk) {
	p.pending = nil
	p.start = append(p.start, next.data...)
	p.err = next.err
}

func (p *peeked) Read(into []byte) (int, error) {
	if len(p.start) == 0 && p.pending != nil {
		p.take(<-p.pending)
	}
	if len(p.start) > 0 {
		n := copy(into, p.start)
		p.start = p.start[n:]
		return n, nil
	}
	if p.err != nil {
		return 0, p.err
	}
	return p.ReadCloser.Read(into)
}
