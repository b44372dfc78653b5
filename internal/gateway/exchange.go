package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/policy"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/store"
)

// exchange is one request on its way to the provider. One goroutine uses it.
type exchange struct {
	gateway *Gateway
	route   provider.Route
	caller  caller
	request *history.Request
	// rewrap puts a prompt back into whatever the agent had wrapped it in.
	rewrap  func([]byte) []byte
	place   store.Place
	session sessions.ID
	// settings are the flags' as the policy has changed them.
	settings policy.Settings
	// ratio is the provider's count for each estimated token.
	ratio float64
	// isPrivate is true if what was found is for this caller alone, and so must be all that is made from it.
	isPrivate bool
	// wasCut is true if the conversation has a stored cut that no longer matches, as after a rewind.
	wasCut bool

	// stored is the record that was found, and entry the name of the newest one in the store.
	stored store.Record
	entry  store.Entry
	// kept is that newest one, as the store has it.
	kept store.Record
	// record is the one in force, and prompt the request with it applied. It is not stored yet if isChanged is true.
	record    store.Record
	prompt    history.Prompt
	isChanged bool
	// cutBy says what made the cut, if this request applied it.
	cutBy string
	// cutJob is the job of that cut, or nil.
	cutJob *client.Result
	// delay is how long the request has waited for the broker and the fleet.
	delay time.Duration
}

// newExchange reads a request, and applies the longest prefix that is stored for it.
func (v visit) newExchange(body []byte) (*cutter, error) {
	g, route, caller := v.Gateway, v.route, v.caller
	opened, err := route.Open(body)
	if err != nil {
		return nil, err
	}
	e := &exchange{gateway: g, route: route, caller: caller, rewrap: opened.Wrap}
	// A prefix that was made under other settings, or for another tenant, must not match.
	config := g.config
	seed, err := json.Marshal([]any{
		caller.tenant, route.Format, caller.threshold, config.Target, config.Options, config.DryRun,
	})
	if err != nil {
		return nil, err
	}
	e.request, err = history.Read(opened.Prompt, history.Origin{
		Format:     route.Format,
		Model:      route.Model,
		Options:    events.Options(config.Options),
		Seed:       seed,
		Credential: caller.credential,
		Memory:     g.memory,
	})
	if err != nil {
		return nil, err
	}
	e.place = store.Place{Tenant: caller.tenant, Conversation: e.request.Conversation()}
	model := shortLabel(e.request.Model)
	e.session = sessions.ID{Tenant: caller.tenant, Conversation: e.place.Conversation, Model: model}

	// The policy is not in the seed, so that a change to it costs no session its prefix or its cache.
	e.settings = policy.Settings{Threshold: config.Threshold, Summarizer: config.Summarizer, Share: 100}
	e.settings = g.policy.Load().Apply(e.settings, caller.tenant, e.request.Model)
	if !caller.setsThreshold {
		e.caller.threshold = e.settings.Threshold
	}

	c := &cutter{exchange: e, asker: v.newAsker(opened.Wrap)}
	c.summarizer = v.summarizerFor(e.session, e.settings.Summarizer)
	c.lookUp(v.r.Context())
	return c, nil
}

// isOn reports whether the session may be cut. One that has been stays on, or its prompt would grow back at once.
func (e *exchange) isOn() bool {
	return e.wasCut || e.record.Prefix.Covers > 0 || e.settings.Includes(e.place.Conversation)
}

// labels are those of the metrics about this request.
func (e *exchange) labels() labelSet {
	mode := e.gateway.mode()
	if !e.isOn() {
		mode = modeOff
	}
	return e.gateway.metrics.labels(e.caller.tenant, e.session.Model, mode)
}

// bounded returns a context for waiting on the broker and the fleet. All such waits share one limit.
func (e *exchange) bounded(ctx context.Context) (_ context.Context, done func()) {
	config := e.gateway.config
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, max(config.Wait, config.BrokerTimeout)-e.delay)
	return ctx, func() {
		e.delay += time.Since(started)
		cancel()
	}
}

// change puts another record's cut in force. The lessons stay.
func (e *exchange) change(record store.Record) {
	record.Lessons = e.record.Lessons
	e.record = record
	e.isChanged = true
	// Texts that were put back or searched for are counted even if they are now inside the prefix.
	earlier := e.prompt
	e.prompt = e.request.Join(record.Prefix)
	e.prompt.PutBack, e.prompt.Answers = earlier.PutBack, earlier.Answers
}

// applyIfSmaller puts a cut in force, and reports whether it did.
func (e *exchange) applyIfSmaller(c cut) bool {
	size := e.request.Join(c.prefix).Size
	if size.Bytes >= e.prompt.Bytes && size.Tokens >= e.prompt.Tokens && size.Images >= e.prompt.Images {
		return false
	}
	e.apply(c)
	return true
}

func (e *exchange) apply(c cut) {
	e.cutBy, e.cutJob = c.by, c.job
	e.change(store.Record{Prefix: c.prefix, IsProvisional: c.isProvisional, Base: c.base})
}

// keep stores the record in force, if it is new. If another replica was first, later requests use that one's.
func (e *exchange) keep(ctx context.Context) {
	if !e.isChanged || e.route.IsSideRequest {
		return
	}
	ctx, done := e.bounded(ctx)
	defer done()
	e.entry = e.nextEntry()
	e.kept = e.asStored(e.record)
	e.gateway.store.Put(ctx, e.place, e.entry, e.kept)
	e.isChanged = false
}

// nextEntry is the name for a record of this request's.
func (e *exchange) nextEntry() store.Entry {
	turns := e.request.Turns()
	entry := store.Entry{Covers: turns, Key: e.request.Key(turns, e.isPrivate)}
	if turns == e.entry.Covers {
		entry.Depth = e.entry.Depth + 1
	}
	return entry
}

func (e *exchange) asStored(record store.Record) store.Record {
	record.Prefix = e.request.WithoutImages(record.Prefix)
	record.Base = e.request.WithoutImages(record.Base)
	record.Ratio = e.ratio
	record.Trail = slices.Clone(e.request.Trail(e.request.Turns()))
	return record
}

// thinking is the policy for signed thinking, or "" if that follows from the model.
func (e *exchange) thinking() string {
	return cmp.Or(e.record.Lessons.Thinking, e.gateway.config.Options.Thinking)
}

// corrected is what the provider would count for an estimate.
func (e *exchange) corrected(estimate int) int {
	return int(math.Round(float64(estimate+e.gateway.config.Overhead) * e.ratio))
}

func (e *exchange) label() string { return cmp.Or(e.caller.label, e.place.Conversation) }

func (e *exchange) log() *slog.Logger {
	log := e.gateway.config.Log
	return log.With("tenant", e.caller.tenant, "session", e.label(), "conversation", e.place.Conversation)
}
