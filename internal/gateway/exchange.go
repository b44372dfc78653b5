package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/store"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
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
	// ratio is the provider's count for each estimated token.
	ratio float64
	// jobs are those published for the request's prefixes, the longest first.
	jobs []store.Entry

	// record is the cut in force, entry its name in the store, and prompt the request with it applied.
	record store.Record
	entry  store.Entry
	prompt history.Prompt
	// cutBy says what made the cut, if this request applied it. The agent waited so long for it.
	cutBy  string
	waited time.Duration
}

// newExchange reads a request, and applies the longest prefix that is stored for it.
func (g *Gateway) newExchange(
	ctx context.Context, path string, route provider.Route, caller caller, body []byte,
) (*exchange, error) {
	e := &exchange{gateway: g, route: route, caller: caller}
	body, e.rewrap = unwrap(body, route)
	// A prefix that was made under other settings, or for another tenant, must not match.
	config := g.config
	seed, err := json.Marshal([]any{
		caller.tenant, route.Format, caller.threshold, config.Target, config.Options, config.DryRun,
	})
	if err != nil {
		return nil, err
	}
	e.request, err = history.Read(body, route.Format, events.Options(config.Options), seed)
	if err != nil {
		return nil, err
	}
	e.place = store.Place{Tenant: caller.tenant, Conversation: e.request.Conversation()}
	model := shortLabel(cmp.Or(e.request.Model(), provider.ModelInPath(path)))
	e.session = sessions.ID{Tenant: caller.tenant, Conversation: e.place.Conversation, Model: model}

	found := g.store.Find(ctx, e.place, e.request.Key)
	if ceiling := found.Record.Ceiling; ceiling.Model != model || time.Now().After(ceiling.Until) {
		found.Record.Ceiling = store.Ceiling{Model: model}
	}
	e.jobs = found.Jobs
	e.entry = found.Entry
	e.use(found.Record)
	e.ratio = cmp.Or(g.Sessions.Ratio(e.session, e.request.Opening()), found.Record.Ratio, 1)
	return e, nil
}

// unwrap finds the prompt in a request to count tokens, which Gemini lets a caller nest.
func unwrap(body []byte, route provider.Route) (prompt []byte, rewrap func([]byte) []byte) {
	const wrapper = "generateContentRequest"
	if route.Counts && route.Format == transcript.Gemini && rawjson.Check(body) == nil {
		outer := rawjson.Trim(body)
		if inner := outer.Get(wrapper); inner.IsObject() {
			return inner, func(prompt []byte) []byte { return outer.With(wrapper, prompt) }
		}
	}
	return body, func(prompt []byte) []byte { return prompt }
}

func (e *exchange) use(record store.Record) {
	e.record = record
	e.prompt = e.request.Join(record.Prefix)
}

// useNewCut keeps the count of texts that were put back, which are now inside the prefix.
func (e *exchange) useNewCut(record store.Record) {
	putBack := e.prompt.PutBack
	e.use(record)
	e.prompt.PutBack = putBack
}

// apply makes a prefix that covers the whole request the cut in force.
func (e *exchange) apply(c cut) {
	entry := store.Entry{Covers: e.request.Turns(), Key: e.request.Key(e.request.Turns())}
	if entry.Covers == e.entry.Covers {
		entry.Depth = e.entry.Depth + 1
	}
	e.entry = entry
	e.cutBy = c.by
	e.useNewCut(store.Record{Prefix: c.prefix, Base: c.base, Ratio: e.ratio, Ceiling: e.record.Ceiling})
}

// keep stores the cut in force. If another replica has stored one for the same request, that one takes its place.
func (e *exchange) keep(ctx context.Context) {
	e.useNewCut(e.gateway.store.Put(ctx, e.place, e.entry, e.record))
}

// corrected is what the provider would count for an estimate.
func (e *exchange) corrected(estimate int) int {
	return int(math.Round(float64(estimate+e.gateway.config.Overhead) * e.ratio))
}

func (e *exchange) label() string { return cmp.Or(e.caller.label, e.place.Conversation) }

// event asks for a compaction of the agent's own turns, from the last summary on.
func (e *exchange) event(base history.Prefix, threshold, target int) client.Request {
	options := e.gateway.config.Options
	// A stub must not name a tool that the agent lacks.
	options.Archive = e.request.CanRecall()
	return client.Request{
		Transcript: e.request.Lasting(base),
		Format:     string(e.route.Format),
		Threshold:  max(1, threshold),
		Target:     max(1, min(target, threshold)),
		SessionID:  e.label(),
		AgentID:    "gateway",
		Options:    options,
	}
}
