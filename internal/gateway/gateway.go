// Package gateway is an HTTP proxy that compacts the prompts of agents which know nothing of compactd.
//
// The agent goes on sending its whole history. The gateway puts the longest stored prefix in place,
// publishes an event when the prompt nears the threshold, and relays the response untouched.
package gateway

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/policy"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/room"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/store"
	"github.com/compactd/compactd/internal/gateway/viewer"
	"github.com/compactd/compactd/internal/tracing"
)

// Config shapes a gateway. Threshold is required, and any other zero field takes its default.
type Config struct {
	// Threshold is the most tokens that a forwarded prompt should have.
	Threshold int
	// Target is how far down a cut aims. By default it is about half the threshold.
	Target int
	// Overhead is the tokens that the provider adds to each prompt, as far as its reports do not show them yet.
	Overhead int
	// Options is the policy. The Skill Safety Rule never goes in the system prompt, which stays the agent's own.
	Options client.Options
	// Summarizer says who writes summaries. By default that is the fleet's model if it has one, and
	// otherwise the agent's own, unless the request has a subscription's login.
	Summarizer string
	// Upstreams says where requests go. The default is each vendor's own endpoint.
	Upstreams provider.Upstreams
	// AWS holds the gateway's own credentials, with which it signs again
	// the SigV4 requests of callers that have a token.
	// If it is nil, such requests are refused.
	AWS aws.CredentialsProvider
	// Wait bounds how long a request waits for the fleet and the broker, after
	// which the gateway compacts it itself: 5 seconds.
	Wait time.Duration
	// BrokerTimeout bounds each question to the broker: 1 second. A broker that hangs delays a request by as much.
	BrokerTimeout time.Duration
	// DryRun forwards every request as it came, publishes no event, and reports what would have been saved.
	DryRun bool

	// Policy overrides the threshold and the summarizer, and may leave sessions out. It may be nil.
	Policy *policy.Policy

	Access Access

	// MaxBodyBytes bounds a request that holds a transcript, also once decompressed: 256 MiB.
	MaxBodyBytes int64
	// MaxInflightBytes bounds the memory for the requests that no provider has accepted yet: 256 MiB.
	// One request at a time may go beyond it.
	MaxInflightBytes int64
	// MaxUpstreamBytes is the provider's limit on a body. The default is the vendor's own.
	MaxUpstreamBytes int

	// Network is how upstreams are reached. If it is nil, the process's environment says that.
	Network *Network
	// Viewer, unless it is nil, is given each session's text. A caller with a token sees its tenant's at /_page/.
	Viewer *viewer.Viewer

	Store  store.Config
	Traces trace.TracerProvider
	Meter  metric.Meter
	Log    *slog.Logger
}

func (c Config) withDefaults() Config {
	c.Summarizer = cmp.Or(c.Summarizer, SummarizerAuto)
	c.Wait = cmp.Or(c.Wait, 5*time.Second)
	c.BrokerTimeout = cmp.Or(c.BrokerTimeout, time.Second)
	c.MaxBodyBytes = cmp.Or(c.MaxBodyBytes, 256<<20)
	c.MaxInflightBytes = cmp.Or(c.MaxInflightBytes, 256<<20)
	c.Access.Tenant = cmp.Or(c.Access.Tenant, events.DefaultTenant)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.Traces = cmp.Or[trace.TracerProvider](c.Traces, noop.NewTracerProvider())
	c.Meter = cmp.Or[metric.Meter](c.Meter, metricnoop.Meter{})
	c.Store.Log = c.Log
	c.Store.Timeout = c.BrokerTimeout
	if c.Options.Rule != client.PlaceOff {
		c.Options.Rule = client.PlaceHandoff
	}
	return c
}

// Gateway is an [http.Handler].
type Gateway struct {
	// Sessions holds the figures of recent sessions.
	Sessions *sessions.Tracker

	config Config
	// tokens and policy start as those of the config, and may be replaced.
	tokens atomic.Pointer[map[[sha256.Size]byte]string]
	policy atomic.Pointer[policy.Policy]
	// id marks the requests that have passed through this gateway.
	id        string
	store     *store.Store
	fleet     *fleet
	room      *room.Room
	memory    *history.Memory
	transport *http.Transport
	tracer    trace.Tracer
	metrics   *instruments
	mcp       http.Handler
	// pauses holds until when a session's model is not asked for a summary, since it has failed.
	pauses *lru.Cache[sessions.ID, time.Time]
	// noRoom makes sure that a threshold which leaves no room is logged once.
	noRoom sync.Once
}

// New returns a gateway on a connection that the caller owns. The connection need not be up.
func New(nc *nats.Conn, config Config) (*Gateway, error) {
	config = config.withDefaults()
	prefixes, err := store.New(nc, config.Store)
	if err != nil {
		return nil, err
	}
	metrics, err := newInstruments(config.Meter, nc.IsConnected)
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		mcp:       NewMCP(),
		Sessions:  &sessions.Tracker{},
		config:    config,
		id:        rand.Text(),
		store:     prefixes,
		fleet:     newFleet(nc, config),
		room:      room.New(config.MaxInflightBytes),
		memory:    history.NewMemory(),
		transport: newTransport(config.Network),
		tracer:    config.Traces.Tracer(tracing.Scope),
		metrics:   metrics,
	}
	g.pauses, _ = lru.New[sessions.ID, time.Time](maxTenants) // it fails only for a size below one
	g.SetTokens(config.Access.Tokens)
	g.SetPolicy(config.Policy)
	metrics.labels(config.Access.Tenant, "", g.mode())
	return g, nil
}

// SetPolicy applies from the next request on.
func (g *Gateway) SetPolicy(p *policy.Policy) { g.policy.Store(p) }

// mode is that of the sessions which the policy does not leave out.
func (g *Gateway) mode() string {
	if g.config.DryRun {
		return modeDryRun
	}
	return modeOn
}

// Close waits for events that are still being published, and gives up summaries that are being written.
// Call it once the HTTP server has stopped.
func (g *Gateway) Close() {
	g.fleet.close()
	g.store.Close()
	g.transport.CloseIdleConnections()
}

// Forget drops from memory the sessions that have an id or a label, and returns their ids.
func (g *Gateway) Forget(name string) (conversations []string) {
	for _, id := range g.Sessions.Forget(name) {
		if g.config.Viewer != nil {
			g.config.Viewer.Forget(id)
		}
		g.store.Forget(store.Place{Tenant: id.Tenant, Conversation: id.Conversation})
		conversations = append(conversations, id.Conversation)
	}
	return conversations
}

// visit is one request to the gateway, with what has been found out about it.
type visit struct {
	*Gateway
	w      http.ResponseWriter
	r      *http.Request
	route  provider.Route
	caller caller
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w = patientWriter{w}
	r, token := cutToken(r)
	route, noUpstream := g.config.Upstreams.Route(r)
	ctx, span := g.tracer.Start(tracing.Extract(r.Context(), r.Header), "gateway",
		trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()
	r = r.WithContext(ctx)

	caller, refused := g.admit(r, token)
	v := visit{g, w, r, route, caller}
	if refused == nil {
		refused = v.admitSigned()
	}
	switch {
	case refused != nil:
		v.refuse(refused)
	case r.URL.Path == "/v1/compact":
		v.serveCompact()
	case r.URL.Path == "/_page/" && caller.hasToken && g.config.Viewer != nil:
		g.config.Viewer.Serve(w, r, caller.tenant, g.Sessions)
	case r.URL.Path == mcpPath:
		g.mcp.ServeHTTP(w, r)
	case noUpstream != nil:
		v.discardBody()
		g.config.Log.WarnContext(ctx, "a request was refused", "cause", noUpstream)
		v.refuse(badRequest(noUpstream.Error()))
	case isResponsesSocket(r) && !caller.bypasses:
		// Over a socket the provider holds the history. On this answer Codex falls back to HTTP.
		v.refuse(&refusal{http.StatusUpgradeRequired, "WebSockets are not compacted; use HTTP"})
	case route.Format == "":
		v.passThrough(r, statusPassed, nil)
	case caller.bypasses:
		v.passThrough(r, statusBypassed, nil)
	default:
		v.servePrompt()
	}
}

func isResponsesSocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket") && strings.HasSuffix(r.URL.Path, "/responses")
}

// refusal is an error of the gateway's own.
type refusal struct {
	status  int
	message string
}

func badRequest(message string) *refusal { return &refusal{http.StatusBadRequest, message} }

func forbidden(message string) *refusal { return &refusal{http.StatusForbidden, message} }

func (v visit) refuse(refused *refusal) {
	v.count("", statusRefused)
	tracing.MarkError(trace.SpanFromContext(v.r.Context()), http.StatusText(refused.status))
	v.w.Header().Set(headerStatus, statusRefused)
	inviteRetry(v.w, refused.status)
	v.route.Provider.WriteError(v.w, refused.status, refused.message)
}

// count is for a request whose prompt is not read.
func (v visit) count(tenant, status string) {
	v.metrics.request(v.r.Context(), v.metrics.labels(tenant, "", v.mode()), v.route, status)
}

// inviteRetry says when to come back, if the status means that the gateway is only busy.
func inviteRetry(w http.ResponseWriter, status int) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
}
