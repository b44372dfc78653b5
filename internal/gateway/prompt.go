package gateway

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/tracing"
)

// servePrompt serves a request that holds a transcript.
func (g *Gateway) servePrompt(w http.ResponseWriter, r *http.Request, route provider.Route, caller caller) {
	ctx := r.Context()
	body, err := g.readBody(w, r)
	defer body.release()
	switch {
	case g.config.DryRun && (errors.Is(err, errTooLarge) || errors.Is(err, errBusy)):
		g.passThrough(w, body.restore(w, r), route, statusUnreadable)
		return
	case errors.Is(err, errTooLarge):
		discard(r)
		g.metrics.request(ctx, route, statusRefused)
		w.Header().Set(headerStatus, statusRefused)
		route.Provider.WriteOverflow(w, g.tooLarge())
		return
	case err != nil:
		discard(r)
		g.refuse(w, r, route, refusalOfBody(err))
		return
	}

	e, err := g.newExchange(ctx, route, caller, body.plain)
	if err != nil {
		g.config.Log.DebugContext(ctx, "forwarding a request that cannot be read", "cause", err)
		g.passThrough(w, withBody(r, body.sent), route, statusUnreadable)
		return
	}
	if !route.IsSideRequest {
		e.prepare(ctx)
	}
	if g.config.DryRun {
		e.keep(ctx) // no provider will see the cut
	}
	g.relay(w, r, route, func(out *http.Request) (*http.Response, error) {
		if accepted := out.Header.Get("Accept-Encoding"); accepted != "" {
			out.Header.Set("Accept-Encoding", provider.ReadableEncodings(accepted))
		}
		response, err := e.send(out, body.sent)
		e.report(ctx)
		if err == nil {
			e.describe(response)
		}
		return response, err
	})
}

func (e *exchange) isRewritten() bool { return e.record.Prefix.Covers > 0 && !e.gateway.config.DryRun }

func (e *exchange) status() string {
	switch {
	case e.cutBy != "":
		return statusCompacted
	case e.record.Prefix.Covers > 0:
		return statusExtended
	}
	return statusUnchanged
}

// describe adds the gateway's headers to a response, and has its usage read as it passes.
func (e *exchange) describe(response *http.Response) {
	g := e.gateway
	response.Header.Set(headerStatus, e.status())
	response.Header.Set(headerBefore, strconv.Itoa(e.corrected(e.request.Tokens())))
	response.Header.Set(headerAfter, strconv.Itoa(e.corrected(e.prompt.Tokens)))
	estimate := e.prompt.Tokens + g.config.Overhead
	if g.config.DryRun {
		response.Header.Set(headerDryRun, "true")
		estimate = e.request.Tokens() + g.config.Overhead
	}
	if e.route.IsSideRequest || response.StatusCode != http.StatusOK {
		return
	}
	ctx := response.Request.Context()
	provider.Watch(response, e.route.Format, func(ending provider.Ending) {
		g.Sessions.AddUsage(e.session, ending.Usage, estimate)
		g.metrics.usage(ctx, ending.Usage)
		e.learnTooLate(ctx, ending.Verdict)
	})
}

// report tells the metrics, the trace, the page and the log what was done. None of them gets any of the prompt's text.
func (e *exchange) report(ctx context.Context) {
	g := e.gateway
	before := e.corrected(e.request.Tokens())
	after := e.corrected(e.prompt.Tokens)
	g.metrics.request(ctx, e.route, e.status())
	trace.SpanFromContext(ctx).SetAttributes(
		tracing.Tenant.String(e.caller.tenant),
		tracing.TokensBefore.Int(before),
		tracing.TokensAfter.Int(after),
		attribute.String("compactd.gateway.status", e.status()),
		attribute.String("compactd.gateway.session", e.label()),
	)
	if e.route.IsSideRequest {
		return
	}
	g.metrics.prompt(ctx, before, after, e.prompt.PutBack)
	g.Sessions.Add(e.session, sessions.Request{
		At: time.Now(), Label: e.caller.label, Threshold: e.caller.threshold,
		Original: before, Forwarded: after, Compacted: e.cutBy != "",
	})
	if e.cutBy != "" {
		g.metrics.compaction(ctx, e.cutBy, e.waited)
		e.log().InfoContext(ctx, "compacted", "by", e.cutBy, "tokens_before", before,
			"tokens_after", after, "waited", e.waited, "dry_run", g.config.DryRun)
	}
	if tool := e.request.ReloadLoop(); tool != "" {
		g.metrics.reloadLoops.Add(ctx, 1)
		e.log().WarnContext(ctx, "the agent keeps loading the same skill or file", "tool", shortLabel(tool))
	}
}
