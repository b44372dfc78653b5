package gateway

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// byAgent is what the agent's model writes, unless a test says otherwise.
const byAgent = "## Goal\nWRITTEN-BY-THE-AGENT\n## Done\nTalked."

// agentsModel is the scene's provider, as far as it is asked for summaries.
type agentsModel struct {
	mu    sync.Mutex
	asked []received
}

// agentsModel numbers the requests for a summary from 1. A nil answer writes [byAgent].
func (s *scene) agentsModel(format string, answer func(n int, r received) (status int, body string)) *agentsModel {
	m := &agentsModel{}
	s.upstream.answerWith(func(w http.ResponseWriter, r received) {
		if !r.asksForSummary() {
			write(w, http.StatusOK, `{"ok":true}`)
			return
		}
		m.mu.Lock()
		m.asked = append(m.asked, r)
		n := len(m.asked)
		m.mu.Unlock()
		status, body := http.StatusOK, ReplyIn(format, byAgent, Stops, r.isStreamed())
		if answer != nil {
			status, body = answer(n, r)
		}
		write(w, status, body)
	})
	return m
}

func (m *agentsModel) requests() []received {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.asked)
}

func (r received) asksForSummary() bool { return r.Header.Get("Compactd-Purpose") == "summary" }

func (r received) isStreamed() bool {
	return rawjson.Trim(r.body).Get("stream").Is("true") || strings.Contains(r.URL.Path, ":stream")
}

// agent keeps a history, and sends all of it with each request.
type agent struct {
	format, path string
	body         []byte
	headers      []string
	// sent holds each prompt that the provider got for it.
	sent [][]byte
}

func newAgent(format, key string) *agent {
	return &agent{
		format: format, body: Render(format, System("Be brief."), User("Go.")),
		headers: []string{"Authorization", "Bearer " + key},
	}
}

// with returns an agent that has the same history and another key.
func (a *agent) with(key string) *agent {
	other := newAgent(a.format, key)
	other.body = a.body
	return other
}

func (a *agent) add(parts ...any) *agent {
	a.body = Continue(a.format, a.body, fmt.Sprint("c", len(a.body), "_"), parts...)
	return a
}

// talk adds rounds that only a summary can shorten.
func (a *agent) talk(rounds int) *agent {
	return a.add(Talk(fmt.Sprint("t", len(a.body)), rounds, 400))
}

func (a *agent) request(g *replica) *http.Request {
	return g.request(rig.Context(g.t), cmp.Or(a.path, pathOf(a.format)), a.body, a.headers...)
}

// hurry sends the history, and does not wait for what the gateway does in the background.
func (a *agent) hurry(g *replica) reply {
	g.t.Helper()
	response, err := g.server.Client().Do(a.request(g))
	Must(g.t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	Must(g.t, err)
	got := reply{code: response.StatusCode, header: response.Header}
	if got.attempts = slices.DeleteFunc(g.upstream.take(), received.asksForSummary); got.code != http.StatusOK {
		g.t.Fatalf("got %d\n%s", got.code, g.log.String())
	}
	got.forwarded = got.attempts[len(got.attempts)-1].body
	a.sent = append(a.sent, got.forwarded)
	return got
}

// send also waits until any summary has been written and applied.
func (a *agent) send(g *replica) reply {
	g.t.Helper()
	got := a.hurry(g)
	a.settle(g)
	return got
}

func (a *agent) settle(g *replica) {
	g.serving.Lock()
	defer g.serving.Unlock()
	g.fleet.background.Wait()
	e := a.exchange(g)
	for _, job := range e.jobs {
		g.fleet.await(g.t.Context(), "default", e.summaryID(job), time.Now().Add(time.Minute))
	}
}

// exchange is the agent's request as a gateway reads it.
func (a *agent) exchange(g *replica) *cutter {
	request := a.request(g)
	route, err := g.config.Upstreams.Route(request)
	Must(g.t, err)
	from := caller{tenant: "default", threshold: g.config.Threshold, credential: provider.Credential(request)}
	e, err := visit{Gateway: g.Gateway, r: request, route: route, caller: from}.newExchange(a.body)
	Must(g.t, err)
	return e
}

// talkUntilCut sends each round to the next of the replicas.
func (a *agent) talkUntilCut(replicas ...*replica) reply {
	replicas[0].t.Helper()
	for i := range 40 {
		if got := a.talk(1).send(replicas[i%len(replicas)]); got.status() == "compacted" {
			return got
		}
	}
	replicas[0].t.Fatal("there was no cut")
	return reply{}
}

func (r reply) read() string { return Read(r.forwarded).Text() }

// unpacked returns a message's payload, which may be compressed.
func unpacked(t *testing.T, message *nats.Msg) string {
	t.Helper()
	decoder, err := zstd.NewReader(nil)
	Must(t, err)
	defer decoder.Close()
	if plain, err := decoder.DecodeAll(message.Data, nil); err == nil {
		return string(plain)
	}
	return string(message.Data)
}
