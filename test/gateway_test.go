//go:build unix

package test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/embedded"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// mirror is a provider that answers with the prompt that it got, so that a test sees what was forwarded.
type mirror struct {
	url string
	// finish ends the streams that are held, when it is closed.
	finish chan struct{}
}

const holdHeader, firstEvent, lastEvent = "Hold", "data: first\n\n", "data: last\n\n"

func newMirror(t *testing.T) *mirror {
	m := &mirror{finish: make(chan struct{})}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// ServeHTTP ignores errors, which the other side sees too.
func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.Header.Get(holdHeader) == "" {
		_, _ = w.Write(body)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, firstEvent)
	w.(http.Flusher).Flush()
	select {
	case <-m.finish:
		_, _ = io.WriteString(w, lastEvent)
	case <-r.Context().Done():
	}
}

var promptPaths = map[string]string{
	"chat":      "/v1/chat/completions",
	"responses": "/v1/responses",
	"anthropic": "/v1/messages",
	"gemini":    "/v1beta/models/m:generateContent",
	"converse":  "/model/m/converse",
}

// forwarded is what a mirror got, and what the gateway says that it did.
type forwarded struct{ status, body string }

func tryPrompt(ctx context.Context, baseURL, format string, body []byte) (forwarded, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, baseURL+promptPaths[format], bytes.NewReader(body))
	if err != nil {
		return forwarded{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return forwarded{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return forwarded{response.Header.Get("Compactd-Status"), string(answer)}, err
}

// sendChat requires a status, and returns the forwarded body.
func sendChat(t *testing.T, baseURL string, body []byte, status string) string {
	t.Helper()
	got, err := tryPrompt(rig.Context(t), baseURL, "chat", body)
	Must(t, err)
	Equal(t, "the status", got.status, status)
	return got.body
}

// holdStream returns once a stream's first event has come through. The function reads the rest.
func holdStream(t *testing.T, baseURL string) (rest func() (string, error)) {
	t.Helper()
	body := bytes.NewReader(Render("chat", User("Go.")))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, baseURL+promptPaths["chat"], body)
	Must(t, err)
	request.Header.Set(holdHeader, "true")
	response, err := http.DefaultClient.Do(request)
	Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	_, err = io.ReadFull(response.Body, make([]byte, len(firstEvent)))
	Must(t, err)
	return func() (string, error) {
		data, err := io.ReadAll(response.Body)
		return string(data), err
	}
}

func isListening(url string) bool {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	return err == nil && conn.Close() == nil
}

func metricsOf(g rig.Gateway) string {
	_, text := get(g.Page + "metrics")
	return text
}

func isConnected(g rig.Gateway) bool {
	return strings.Contains(metricsOf(g), "\ncompactd_gateway_connected 1")
}

func TestSIGTERMLetsAStreamFinish(t *testing.T) {
	t.Parallel()
	provider := newMirror(t)
	g := rig.StartGateway(t, provider.url, "--threshold=3000")
	rest := holdStream(t, g.URL)

	Must(t, g.Process.Process.Signal(syscall.SIGTERM))
	rig.Eventually(t, "new connections are refused", func() bool { return !isListening(g.URL) })
	ready, _ := get(g.Page + "readyz")
	Equal(t, "readiness while draining", ready, http.StatusServiceUnavailable)
	healthy, _ := get(g.Page + "healthz")
	Equal(t, "health while draining", healthy, http.StatusOK)

	close(provider.finish)
	events, err := rest()
	Must(t, err)
	Equal(t, "the rest of the stream", events, lastEvent)
	<-g.Exited
	Equal(t, "the exit code", g.ProcessState.ExitCode(), 0)
}

func TestAStreamThatOutlastsTheDrainIsBroken(t *testing.T) {
	t.Parallel()
	g := rig.StartGateway(t, newMirror(t).url, "--threshold=3000", "--drain=1ms")
	rest := holdStream(t, g.URL)
	Equal(t, "the exit code", g.Stop(syscall.SIGTERM), 0)
	_, err := rest()
	Equal(t, "the stream's end", err, io.ErrUnexpectedEOF)
	Has(t, g.Log(), "closing requests that are still open")
}

func TestARestartedGatewaySendsTheSameBytes(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			// No two summaries are alike, so compacting again could not give the same bytes.
			llm := NewLLM(t, func(a Asked) Answer { return Answer{Text: fmt.Sprint(Summary, " Take ", a.N, ".")} })
			provider := newMirror(t)
			args := []string{
				"--threshold=3000", "--wait=1m", "--store", t.TempDir(), "--llm-model=m", "--llm-base-url", llm.URL,
			}
			longer := Continue("chat", talk("t"), "more", Say("Done."), User("Thanks."))

			g := rig.StartGateway(t, provider.url, args...)
			Has(t, sendChat(t, g.URL, talk("t"), "compacted"), "Take 1.")
			before := sendChat(t, g.URL, longer, "extended")
			g.Stop(signal)

			g = rig.StartGateway(t, provider.url, args...)
			Equal(t, "the forwarded body", sendChat(t, g.URL, longer, "extended"), before)
			Equal(t, "summaries", len(llm.Requests()), 1)
		})
	}
}

func TestAGatewayServesBeforeItsBrokerIsUpAndThenSharesWhatItMade(t *testing.T) {
	t.Parallel()
	provider := newMirror(t)
	address := fmt.Sprint("127.0.0.1:", rig.FreePort(t))
	args := []string{"--threshold=3000", "--nats=nats://" + address}
	g := rig.StartGateway(t, provider.url, args...)
	ready, _ := get(g.Page + "readyz")
	Equal(t, "readiness with no broker", ready, http.StatusOK)
	Has(t, metricsOf(g), "\ncompactd_gateway_connected 0")
	Lacks(t, sendChat(t, g.URL, talk("t"), "compacted"), Prose("at-1", 400))
	longer := Continue("chat", talk("t"), "more", Say("Done."), User("Thanks."))
	alone := sendChat(t, g.URL, longer, "extended")

	broker, err := embedded.Start(t.Context(), embedded.Config{Listen: address})
	Must(t, err)
	t.Cleanup(func() { Must(t, broker.Close()) })
	rig.Eventually(t, "the gateway is connected", func() bool { return isConnected(g) })
	js, err := jetstream.New(rig.Connect(t, broker.URL()))
	Must(t, err)
	// A request gives a new broker only a second to create the stream, and leaves the sharing to a later one.
	rig.Eventually(t, "the prefix is shared", func() bool {
		Equal(t, "the body once connected", sendChat(t, g.URL, longer, "extended"), alone)
		stream, err := js.Stream(t.Context(), "COMPACT_PREFIX")
		return err == nil && stream.CachedInfo().State.Msgs > 0
	})
	other := rig.StartGateway(t, provider.url, args...)
	Equal(t, "another replica's body", sendChat(t, other.URL, longer, "extended"), alone)
}

func TestAGatewaysHealthMetricsAndPage(t *testing.T) {
	t.Parallel()
	provider := newMirror(t)
	g := rig.StartGateway(t, provider.url, "--threshold=3000", "--wait=1m")
	short := Render("chat", User("A private question."))
	Equal(t, "a short prompt", sendChat(t, g.URL, short, "unchanged"), string(short))
	sendChat(t, g.URL, work("w"), "compacted")

	for _, path := range []string{"healthz", "readyz", "metrics", ""} {
		status, _ := get(g.Page + path)
		Equal(t, "the status of /"+path, status, http.StatusOK)
	}
	Has(t, metricsOf(g),
		`gateway_requests_total{format="chat",mode="on",model="test-model",status="unchanged",tenant="default"} 1`,
		`gateway_requests_total{format="chat",mode="on",model="test-model",status="compacted",tenant="default"} 1`,
		`gateway_compactions_total{by="job",mode="on",model="test-model",tenant="default"} 1`,
	)
	_, page := get(g.Page)
	Has(t, page, "Requests<td>2", "Compactions<td>1")
	Lacks(t, page+g.Log(), "private question")

	renamed, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.Page, nil)
	Must(t, err)
	renamed.Host = "elsewhere.example"
	response, err := http.DefaultClient.Do(renamed)
	Must(t, err)
	Must(t, response.Body.Close())
	Equal(t, "the page under another host name", response.StatusCode, http.StatusForbidden)

	address := strings.Trim(strings.TrimPrefix(g.Page, "http:"), "/")
	rig.Finish(t, rig.Command(t, "gateway", "probe", "--http", address)).Exits(t, 0)
}
