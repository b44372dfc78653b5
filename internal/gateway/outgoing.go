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
	// whole is shared by all tries at sending it, and rest is what this try has yet to send.
	whole *atomic.Pointer[[]byte]
	rest  atomic.Pointer[bytes.Reader]
}

func (r *outgoing) Read(p []byte) (int, error) {
	if rest := r.rest.Load(); rest != nil {
		return rest.Read(p)
	}
	return 0, http.ErrBodyReadAfterClose
}

func (r *outgoing) Close() error {
	r.rest.Store(nil)
	return nil
}

// forgetBody is for a request that has been answered, and so will not be sent again.
func forgetBody(out *http.Request) {
	if reader, ok := out.Body.(*outgoing); ok {
		reader.whole.Store(nil)
	}
}

// withBody returns a copy of a request that sends the given bytes, and can send them again on a new connection.
func withBody(out *http.Request, body []byte) *http.Request {
	out = out.Clone(out.Context())
	var whole atomic.Pointer[[]byte]
	whole.Store(&body)
	out.GetBody = func() (io.ReadCloser, error) {
		data := whole.Load()
		if data == nil {
			return nil, errors.New("the request has been answered")
		}
		reader := &outgoing{whole: &whole}
		reader.rest.Store(bytes.NewReader(*data))
		return reader, nil
	}
	out.Body, _ = out.GetBody()
	if len(body) == 0 {
		out.Body = http.NoBody
	}
	out.ContentLength = int64(len(body))
	out.TransferEncoding = nil
	out.Header.Del("Expect") // the agent has been told to go on already
	return out
}
