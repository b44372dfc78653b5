package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/goleak"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	threshold = 6000
	// inSummary is a phrase that only the stand-in LLM writes.
	inSummary = "Ship the stand-in summary"
	// shortWait is for tests in which the fleet never answers in time.
	shortWait = 100 * time.Millisecond
)

// scene is a broker and a provider, with any number of workers and gateways between them.
type scene struct {
	t        *testing.T
	broker   string
	upstream *upstream
}

func newScene(t *testing.T) *scene {
	t.Helper()
	return &scene{t: t, broker: rig.Server(t), upstream: newUpstream(t)}
}

// start runs the test in parallel, with one gateway and a worker that has no model.
func start(t *testing.T, config Config) (*scene, *replica) {
	t.Helper()
	t.Parallel()
	s := newScene(t)
	rig.Worker(t, s.broker, worker.Config{})
	return s, s.gateway(config)
}

// summarizer starts a worker that has a model.
func (s *scene) summarizer(answer func(Asked) Answer) *LLM {
	model := NewLLM(s.t, answer)
	rig.Worker(s.t, s.broker, worker.Config{Summarizer: rig.Summarizer(s.t, model, llm.Config{})})
	return model
}

// stalledSummarizer has a model that says when it is first asked, and answers once it is released.
func (s *scene) stalledSummarizer() (model *LLM, asked <-chan struct{}, release func()) {
	first := make(chan struct{})
	released := make(chan struct{})
	model = s.summarizer(func(a Asked) Answer {
		if a.N == 1 {
			close(first)
		}
		select {
		case <-released:
		case <-a.Gone:
		}
		return Answer{Text: Summary}
	})
	return model, first, func() { close(released) }
}

func (s *scene) jetStream() jetstream.JetStream {
	js, err := jetstream.New(rig.Connect(s.t, s.broker))
	Must(s.t, err)
	return js
}

// watch returns a function that lists every message published on a subject from now on.
func (s *scene) watch(subject string) func() []*nats.Msg {
	nc := rig.Connect(s.t, s.broker)
	arrived := make(chan *nats.Msg, 10_000)
	_, err := nc.ChanSubscribe(subject, arrived)
	Must(s.t, err)
	Must(s.t, nc.Flush())
	var all []*nats.Msg
	return func() []*nats.Msg {
		Must(s.t, nc.Flush())
		for len(arrived) > 0 {
			all = append(all, <-arrived)
		}
		return all
	}
}

const jobSubjects = "compact.request.>"

// awaitResult waits for the job that the gateway published for a request.
func (r *replica) awaitResult(format string, body []byte) {
	r.t.Helper()
	route, err := r.config.Upstreams.Route(httptest.NewRequest(http.MethodPost, pathOf(format), nil))
	Must(r.t, err)
	request := httptest.NewRequestWithContext(r.t.Context(), http.MethodPost, "/", nil)
	v := visit{Gateway: r.Gateway, r: request, route: route, caller: caller{tenant: "default", threshold: threshold}}
	e, err := v.newExchange(body)
	Must(r.t, err)
	if len(e.jobs) == 0 {
		r.t.Fatal("no job was published")
	}
	if r.fleet.await(r.t.Context(), "default", e.jobID(e.jobs[0]), time.Now().Add(time.Minute)) == nil {
		r.t.Fatal("the job has no result")
	}
}

// upstream stands in for every provider.
type upstream struct {
	url *url.URL

	mu       sync.Mutex
	received []received
	answer   func(http.ResponseWriter, received)
}

type received struct {
	*http.Request
	body []byte
}

func newUpstream(t *testing.T) *upstream {
	t.Helper()
	u := &upstream{answer: func(w http.ResponseWriter, _ received) { write(w, http.StatusOK, `{"ok":true}`) }}
	server := httptest.NewServer(u)
	t.Cleanup(server.Close)
	u.url = parseURL(t, server.URL)
	return u
}

func parseURL(t *testing.T, text string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(text)
	Must(t, err)
	return parsed
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a test sees a short body
	u.mu.Lock()
	u.received = append(u.received, received{r, body})
	answer := u.answer
	u.mu.Unlock()
	answer(w, received{r, body})
}

func (u *upstream) answerWith(answer func(http.ResponseWriter, received)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.answer = answer
}

// take returns the requests that came since it was last called.
func (u *upstream) take() []received {
	u.mu.Lock()
	defer u.mu.Unlock()
	taken := u.received
	u.received = nil
	return taken
}

func write(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the caller may have left
}

func allAt(base *url.URL) provider.Upstreams {
	return provider.Upstreams{
		provider.OpenAI:    base,
		provider.Anthropic: base,
		provider.Gemini:    base,
		provider.Unknown:   base,
	}
}

// replica is one gateway behind a real HTTP server.
type replica struct {
	*Gateway
	t        *testing.T
	nc       *nats.Conn
	server   *httptest.Server
	upstream *upstream
	meter    *sdkmetric.ManualReader
	log      lockedBuffer
	// serving is read-locked by each open request.
	serving sync.RWMutex
}

// gateway starts a replica. Every vendor that the test does not set leads to the scene's own provider.
func (s *scene) gateway(config Config) *replica {
	r := &replica{t: s.t, nc: rig.Connect(s.t, s.broker), upstream: s.upstream, meter: sdkmetric.NewManualReader()}
	upstreams := allAt(s.upstream.url)
	for vendor, base := range upstreams {
		upstreams[vendor] = cmp.Or(config.Upstreams[vendor], base)
	}
	config.Upstreams = upstreams
	config.Threshold = cmp.Or(config.Threshold, threshold)
	config.Wait = cmp.Or(config.Wait, time.Minute)
	config.BrokerTimeout = time.Minute
	config.Summarizer = cmp.Or(config.Summarizer, SummarizerFleet)
	config.Options.Fallback = cmp.Or(config.Options.Fallback, client.FallbackDigest) // as the command sets it
	config.Meter = sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.meter)).Meter("")
	config.Log = slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	r.Gateway, err = New(r.nc, config)
	Must(s.t, err)
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.serving.RLock()
		defer r.serving.RUnlock()
		r.ServeHTTP(w, request)
	}))
	r.server.Client().Transport.(*http.Transport).DisableCompression = true
	s.t.Cleanup(r.stop)
	return r
}

func (r *replica) stop() {
	r.server.Close()
	r.Close()
	r.nc.Close()
}

// idle waits until the gateway has done all that earlier requests began.
func (r *replica) idle() {
	r.serving.Lock()
	defer r.serving.Unlock()
	// A job that has been published may be followed for minutes, if the fleet is silent.
	rig.Eventually(r.t, "the jobs are published", func() (all bool) {
		all = true
		for id := range r.fleet.underway.Range {
			_, err := r.fleet.collect(r.t.Context(), r.config.Access.Tenant, id.(string))
			all = all && errors.Is(err, client.ErrNotReady)
		}
		return all
	})
}

// reply is what the agent got, and what the provider got on its behalf.
type reply struct {
	code     int
	header   http.Header
	text     string
	attempts []received
	// forwarded is the body of the last attempt.
	forwarded []byte
}

func (r reply) status() string { return r.header.Get("Compactd-Status") }

func (r reply) count(header string) int {
	n, _ := strconv.Atoi(r.header.Get(header)) // 0 fails the test
	return n
}

func (r reply) after() int { return r.count("Compactd-Tokens-After") }

// request takes headers as names and values in turn.
func (r *replica) request(ctx context.Context, path string, body []byte, headers ...string) *http.Request {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.server.URL+path, bytes.NewReader(body))
	Must(r.t, err)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return request
}

func (r *replica) do(request *http.Request) reply {
	r.t.Helper()
	response, err := r.server.Client().Do(request)
	Must(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(r.t, err)
	r.idle()
	got := reply{code: response.StatusCode, header: response.Header, text: string(text), attempts: r.upstream.take()}
	if len(got.attempts) > 0 {
		got.forwarded = got.attempts[len(got.attempts)-1].body
	}
	return got
}

func (r *replica) post(path string, body []byte, headers ...string) reply {
	r.t.Helper()
	return r.do(r.request(rig.Context(r.t), path, body, headers...))
}

// dial connects to the gateway, for a test that writes its request by hand.
func (r *replica) dial() net.Conn {
	conn, err := net.Dial("tcp", r.server.Listener.Addr().String())
	Must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *replica) codeFrom(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	Must(r.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// ask sends a prompt, and requires the provider's answer and one of the statuses.
func (r *replica) ask(format string, body []byte, statuses ...string) reply {
	r.t.Helper()
	got := r.post(pathOf(format), body)
	if got.code != http.StatusOK || len(statuses) > 0 && !slices.Contains(statuses, got.status()) {
		r.t.Fatalf("got %d %q, want 200 %q\n%s\n%s", got.code, got.status(), statuses, got.text, r.log.String())
	}
	return got
}

// counted adds up the series of a counter that have the label's value, or all if that is "".
func (r *replica) counted(name, value string) (total int) {
	var collected metricdata.ResourceMetrics
	Must(r.t, r.meter.Collect(r.t.Context(), &collected))
	metrics := collected.ScopeMetrics[0].Metrics
	at := slices.IndexFunc(metrics, func(m metricdata.Metrics) bool { return m.Name == "compactd.gateway."+name })
	for _, point := range metrics[at].Data.(metricdata.Sum[int64]).DataPoints {
		matches := value == ""
		for _, label := range point.Attributes.ToSlice() {
			matches = matches || label.Value.AsString() == value
		}
		if matches {
			total += int(point.Value)
		}
	}
	return total
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func pathOf(format string) string {
	return map[string]string{
		"chat": "/v1/chat/completions", "anthropic": "/v1/messages?beta=true",
		"responses": "/v1/responses", "gemini": "/v1beta/models/test-model:generateContent",
		"converse": "/model/claude-test-model/converse",
	}[format]
}

func inEachFormat(t *testing.T, test func(t *testing.T, format string)) {
	t.Parallel()
	for _, format := range Formats() {
		t.Run(format, func(t *testing.T) { test(t, format) })
	}
}

func short(format string) []byte {
	return Render(format, System("Be brief."), User("Go."), Work("a", 2, 400))
}

// long is over the threshold, and the pre-pass is enough for it.
func long(format string) []byte {
	return Render(format, System("Be brief."), User("Go."), Work("a", 18, 400))
}

// talkative is over the threshold, and needs a summary.
func talkative(format string) []byte { return grow(format, Render(format, User("Go.")), "t", 18, chat) }

// chat is a round that only a summary can shorten, since it has no tool output.
func chat(tag string) []Step { return Talk(tag, 1, 400) }

func work(tag string) []Step { return Work(tag, 1, 400) }

func grow(format string, body []byte, tag string, rounds int, round func(tag string) []Step) []byte {
	for i := range rounds {
		name := fmt.Sprint(tag, i, "x")
		body = Continue(format, body, name, round(name))
	}
	return body
}

func with(body []byte, name string, value any) []byte {
	return rawjson.Trim(body).With(name, rawjson.Value(JSON(value)))
}

func replace(body []byte, old, text string) []byte {
	return bytes.Replace(body, []byte(old), []byte(text), 1)
}

func rowsOf(t *testing.T, body []byte) []string {
	t.Helper()
	var lists struct{ Messages, Input, Contents []json.RawMessage }
	Must(t, json.Unmarshal(body, &lists))
	var rows []string
	for _, row := range slices.Concat(lists.Messages, lists.Input, lists.Contents) {
		rows = append(rows, string(row))
	}
	return rows
}

// mustExtend requires the later body to start with the very bytes of the earlier one's messages.
func mustExtend(t *testing.T, earlier, later []byte) {
	t.Helper()
	rows := rowsOf(t, later)
	for i, row := range rowsOf(t, earlier) {
		if i >= len(rows) || rows[i] != row {
			t.Fatalf("message %d changed from\n%.400s\nto\n%.400s", i, row, rows[min(i, len(rows)-1)])
		}
	}
}

func mustBeSame(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, want %d others:\n%.300q\n%.300q", len(got), len(want), got, want)
	}
}

// mustBeCut requires a prompt within the threshold that a provider would take.
func mustBeCut(t *testing.T, got reply, original []byte) {
	t.Helper()
	if got.after() == 0 || got.after() > threshold || len(got.forwarded) >= len(original) {
		t.Errorf("%d tokens and %d of %d bytes were forwarded", got.after(), len(got.forwarded), len(original))
	}
	for flaw, n := range Read(got.forwarded).Flaws() {
		Equal(t, flaw, n, 0)
	}
}

func compress(t *testing.T, encoding string, plain []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	var writer io.WriteCloser = gzip.NewWriter(&packed)
	if encoding == "zstd" {
		var err error
		writer, err = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1))
		Must(t, err)
	}
	_, err := writer.Write(plain)
	Must(t, err)
	Must(t, writer.Close())
	return packed.Bytes()
}
