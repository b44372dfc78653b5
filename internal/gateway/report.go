package gateway

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/viewer"
	"github.com/compactd/compactd/internal/tracing"
)

// report tells the metrics, the trace, the page and the log what was done. Only the viewer gets any text.
func (e *cutter) report(ctx context.Context) {
	g := e.gateway
	before := e.corrected(e.request.Tokens())
	after := e.corrected(e.prompt.Tokens)
	labels := e.labels()
	g.metrics.request(ctx, labels, e.route, e.status())
	trace.SpanFromContext(ctx).SetAttributes(
		tracing.Tenant.String(e.caller.tenant),
		tracing.TokensBefore.Int(before),
		tracing.TokensAfter.Int(after),
		attribute.String("compactd.gateway.status", e.status()),
		attribute.String("compactd.gateway.session", e.label()),
		attribute.Bool("compactd.gateway.dry_run", g.config.DryRun),
	)
	if e.route.IsSideRequest {
		return
	}
	g.metrics.prompt(ctx, labels, before, after, e.prompt.PutBack)
	g.metrics.searches.Add(ctx, int64(len(e.prompt.Answers)), labels)
	g.Sessions.Add(e.session, sessions.Request{
		At: time.Now(), Label: e.caller.label, Threshold: e.caller.threshold,
		Original: before, Forwarded: after, Compacted: e.cutBy != "", Searches: len(e.prompt.Answers),
		Turns: e.request.Turns(), IsDryRun: g.config.DryRun,
	})
	if g.config.Viewer != nil {
		var cut *viewer.Cut
		if e.cutBy != "" {
			session, _ := g.Sessions.Get(e.session)
			cut = &viewer.Cut{At: time.Now(), Before: before, After: after, Prompt: e.prompt.Body}
			cut.Summaries = session.Summaries
		}
		// A first request is known by its opening. Its text must not stay under that id, where no purge would find it.
		if opening := e.request.Opening(); opening != e.session.Conversation {
			g.config.Viewer.Forget(sessions.ID{Tenant: e.session.Tenant, Conversation: opening, Model: e.session.Model})
		}
		g.config.Viewer.Add(e.session, e.route.Format, e.request.Body, e.prompt.Answers, cut)
	}
	if e.cutBy != "" {
		g.metrics.compactions.Add(ctx, 1, labels, label("by", e.cutBy))
		g.metrics.waits.Record(ctx, e.waited.Seconds())
		e.linkCut(ctx).InfoContext(ctx, "compacted", "by", e.cutBy, "tokens_before", before,
			"tokens_after", after, "waited", e.waited, "dry_run", g.config.DryRun)
	}
	if tool := e.request.ReloadLoop(); tool != "" {
		g.metrics.reloadLoops.Add(ctx, 1, labels)
		e.log().WarnContext(ctx, "the agent keeps loading the same skill or file", "tool", shortLabel(tool))
	}
}

// linkCut leads from the request's span to the job that made its cut, which is often
// in an earlier request's trace. It returns a log whose lines name both.
func (e *exchange) linkCut(ctx context.Context) *slog.Logger {
	span, log := trace.SpanFromContext(ctx), e.log()
	span.SetAttributes(attribute.String("compactd.gateway.cut_by", e.cutBy))
	if own := span.SpanContext(); own.HasTraceID() {
		log = log.With("trace_id", own.TraceID().String())
	}
	if e.cutJob == nil {
		return log
	}
	span.SetAttributes(attribute.String("compactd.gateway.job", e.cutJob.JobID))
	span.AddLink(trace.Link{SpanContext: e.cutJob.Span})
	return log.With("job", e.cutJob.JobID, "job_trace_id", e.cutJob.TraceID)
}
