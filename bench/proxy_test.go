package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// proxyVariable makes this program a plain reverse proxy to the URL that it holds.
const proxyVariable = "BENCH_PROXY_URL"

// startProxy starts the gateway's baseline as a process, and returns its URL.
func startProxy(b *testing.B, upstream string) string {
	b.Helper()
	self, err := os.Executable()
	Must(b, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), proxyVariable+"="+upstream, "GOGC=400") // as a gateway sets it
	return rig.Start(b, cmd).Await(b, `ready at (\S+)\n`)
}

// serveProxy runs until it fails or is killed.
func serveProxy(upstream string) error {
	target, err := url.Parse(upstream)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("ready at http://%s\n", listener.Addr())
	return http.Serve(listener, httputil.NewSingleHostReverseProxy(target))
}

// startProvider starts a provider that reads a prompt and answers at once. It reports no usage.
func startProvider(b *testing.B) string {
	return serve(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the sender sees any failure
		_, _ = io.WriteString(w, "{}")
	})
}

// startStreamingProvider starts a provider that leaves each response open, and hands it over to be written.
func startStreamingProvider(b *testing.B, most int) (url string, streams <-chan http.ResponseWriter) {
	opened := make(chan http.ResponseWriter, most)
	return serve(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the sender sees any failure
		w.Header().Set("Content-Type", "text/event-stream")
		w.(http.Flusher).Flush()
		opened <- w
		<-r.Context().Done()
	}), opened
}

func serve(b *testing.B, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	b.Cleanup(server.Close)
	return server.URL
}

// prompt is a request in one of the formats.
type prompt struct {
	format string
	body   []byte
}

// open returns once the response's headers have come. Its body is closed when the context ends.
func (p prompt) open(ctx context.Context, baseURL string) (http.Header, io.Reader, error) {
	path := map[string]string{
		"chat":      "/v1/chat/completions",
		"responses": "/v1/responses",
		"anthropic": "/v1/messages",
		"gemini":    "/v1beta/models/m:generateContent",
		"converse":  "/model/m/converse",
	}[p.format]
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, baseURL+path, bytes.NewReader(p.body))
	if err != nil {
		return nil, nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, nil, err
	}
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		return nil, nil, fmt.Errorf("a %s prompt was answered with %s", p.format, response.Status)
	}
	return response.Header, response.Body, nil
}

// send returns how long the whole answer took, and what the gateway says that it did. A plain proxy says "".
func (p prompt) send(b *testing.B, baseURL string) (ms float64, status string) {
	b.Helper()
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	ms = milliseconds(func() {
		header, body, err := p.open(ctx, baseURL)
		Must(b, err)
		_, err = io.Copy(io.Discard, body)
		Must(b, err)
		status = header.Get("Compactd-Status")
	})
	return ms, status
}

// sending times a request, and requires its status: with another, the figure would be of something else.
func (p prompt) sending(b *testing.B, baseURL, status string) func() float64 {
	return func() float64 {
		ms, got := p.send(b, baseURL)
		if got != status {
			b.Fatalf("a %s prompt was %q, want %q", p.format, got, status)
		}
		return ms
	}
}
