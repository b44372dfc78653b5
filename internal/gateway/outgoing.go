package gateway

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

// outgoing is a request's body. The transport keeps a request until its response
// has ended, so a body must be able to let go of its bytes sooner.
type outgoing struct {
	bytes atomic.Pointer[[]byte]
}

func (o *outgoing) open() (io.ReadCloser, error) {
	data := o.bytes.Load()
	if data == nil {
		return nil, errors.New("the request has been answered")
	}
	reader := &outgoingReader{whole: o}
	reader.rest.Store(bytes.NewReader(*data))
	return reader, nil
}

type outgoingReader struct {
	whole *outgoing
	rest  atomic.Pointer[bytes.Reader]
}

func (r *outgoingReader) Read(p []byte) (int, error) {
	if rest := r.rest.Load(); rest != nil {
		return rest.Read(p)
	}
	return 0, http.ErrBodyReadAfterClose
}

func (r *outgoingReader) Close() error {
	r.rest.Store(nil)
	return nil
}

// forgetBody is for a request that has been answered, and so will not be sent again.
func forgetBody(out *http.Request) {
	if reader, ok := out.Body.(*outgoingReader); ok {
		reader.whole.bytes.Store(nil)
	}
}

// withBody returns a copy of a request that sends the given bytes, and can send them again on a new connection.
func withBody(out *http.Request, body []byte) *http.Request {
	out = out.Clone(out.Context())
	var whole outgoing
	whole.bytes.Store(&body)
	out.GetBody = whole.open
	out.Body, _ = out.GetBody()
	if len(body) == 0 {
		out.Body = http.NoBody
	}
	out.ContentLength = int64(len(body))
	out.TransferEncoding = nil
	out.Header.Del("Expect") // the agent has been told to go on already
	return out
}
