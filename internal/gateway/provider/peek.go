package provider

import (
	"io"
	"net/http"
	"time"
)

// A refusal comes at once and is short, although a stream's opening events repeat the request's tools.
const longestPeek, mostPeeked = time.Second, 1 << 20

// peek reads the start of a body until that is enough, and puts it back.
func peek(response *http.Response, isEnough func(start []byte) bool) []byte {
	body := &peeked{ReadCloser: response.Body}
	response.Body = body
	timer := time.NewTimer(longestPeek)
	defer timer.Stop()
	for body.err == nil && len(body.start) < mostPeeked && !isEnough(body.start) {
		body.readAhead()
		select {
		case next := <-body.pending:
			body.take(next)
		case <-timer.C:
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
