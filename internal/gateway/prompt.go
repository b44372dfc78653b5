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

// deeperCuts is how often a prompt that the provider refuses is cut further and sent again.
const deeperCuts = 3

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
		route.Vendor.WriteOverflow(w, g.tooLarge())
		return
	case err != nil:
		discard(r)
		g.refuse(w, r, route, refusalOfBody(err))
		return
	}

	e, err := g.newExchange(ctx, r.URL.Path, route, caller, body.plain)
	if err != nil {
		g.config.Log.DebugContext(ctx, "forwarding a request that cannot be read", "cause", err)
		g.passThrough(w, withBody(r, body.sent), route, statusUnreadable)
		return
	}
	if !route.Counts {
		e.prepare(ctx)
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

// send forwards the prompt. No byte has gone to the agent yet, so an overflow can still be mended.
func (e *exchange) send(out *http.Request, asSent []byte) (*http.Response, error) {
	ctx := out.Context()
	for depth := 0; ; depth++ {
		request := withBody(out, asSent)
		if e.isRewritten() {
			request = withBody(out, e.rewrap(e.prompt.Body))
			request.Header.Del("Content-Encoding")
		}
		response, err := e.gateway.callUpstream(request)
		if err != nil || e.route.Counts || e.gateway.config.DryRun {
			return response, err
		}
		isOverflow := provider.IsOverflow(response, e.route.Format)
		if isOverflow {
			e.gateway.metrics.overflows.Add(ctx, 1)
		} else if depth > 0 && response.StatusCode < http.StatusBadRequest {
			// A deeper cut is kept only once it has helped. The refusal may have had another cause.
			e.keep(ctx)
		}
		if depth == deeperCuts || !e.mend(ctx, response, isOverflow) {
			return response, nil
		}
		_ = response.Body.Close()
	}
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
	if e.route.Counts || response.StatusCode != http.StatusOK {
		return
	}
	ctx := response.Request.Context()
	session := e.session
	provider.WatchUsage(response, e.route.Format, func(usage provider.Usage) {
		g.Sessions.AddUsage(session, usage, estimate)
		g.metrics.usage(ctx, usage)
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
	if e.route.Counts {
		return
	}
	g.metrics.prompt(ctx, before, after, e.prompt.PutBack)
	g.Sessions.Add(e.session, sessions.Request{
		At: time.Now(), Label: e.caller.label, Threshold: e.caller.threshold,
		Original: before, Forwarded: after, Compacted: e.cutBy != "",
	})
	who := []any{"tenant", e.caller.tenant, "session", e.label()}
	if e.cutBy != "" {
		g.metrics.compaction(ctx, e.cutBy, e.waited)
		g.config.Log.InfoContext(ctx, "compacted", append(who, "by", e.cutBy, "tokens_before", before,
			"tokens_after", after, "waited", e.waited, "dry_run", g.config.DryRun)...)
	}
	if tool := e.request.ReloadLoop(); tool != "" {
		g.metrics.reloadLoops.Add(ctx, 1)
		g.config.Log.WarnContext(ctx, "the agent keeps loading the same skill or file",
			append(who, "tool", shortLabel(tool))...)
	}
}
