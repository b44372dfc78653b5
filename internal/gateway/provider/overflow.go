package provider

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/transcript"
)

// IsOverflow reports whether a response refuses the prompt for its length. The body can still be read whole.
func IsOverflow(response *http.Response, format transcript.Format) bool {
	encoding := response.Header.Get("Content-Encoding")
	if response.StatusCode >= http.StatusBadRequest {
		start := peek(response, func([]byte) bool { return false })
		return llm.RefusesLength(response.StatusCode, plainStart(encoding, start))
	}
	// A Responses stream can open with 200, announce itself, and only then fail.
	if format != transcript.Responses || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return false
	}
	start := peek(response, func(start []byte) bool { return firstNews(plainStart(encoding, start)) != nil })
	news := firstNews(plainStart(encoding, start))
	return bytes.Contains(news, []byte(`"context_length_exceeded"`)) && failureEvent.Match(news)
}

// RefusesThinking reports whether a response refuses a signed thinking block. The body can still be read whole.
func RefusesThinking(response *http.Response) bool {
	if response.StatusCode != http.StatusBadRequest {
		return false
	}
	start := peek(response, func([]byte) bool { return false })
	return invalidThinking.Match(plainStart(response.Header.Get("Content-Encoding"), start))
}

var invalidThinking = regexp.MustCompile(`(?i)bound to a different conversation|invalid \W?signature\W? in \W?thinking`)

var (
	eventEnd     = regexp.MustCompile(`\r?\n\r?\n`)
	openingEvent = regexp.MustCompile(`"type": ?"response\.(?:created|queued|in_progress)"`)
	failureEvent = regexp.MustCompile(`"type": ?"(?:response\.failed|error)"`)
)

// firstNews returns the first whole event that does more than announce the response, or nil.
func firstNews(stream []byte) []byte {
	for {
		end := eventEnd.FindIndex(stream)
		if end == nil {
			return nil
		}
		event := stream[:end[0]]
		if bytes.Contains(event, []byte("data:")) && !openingEvent.Match(event) {
			return event
		}
		stream = stream[end[1]:]
	}
}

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
