package gateway

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/store"
	"github.com/compactd/compactd/internal/tracing"
)

// A worker decides whether a job needs a summary. If it leaves that to the gateway, the
// gateway asks the agent's model, and publishes the same event again with the text.

// summarizerFor says who may write the summaries of a request's session, as an event names it.
func (g *Gateway) summarizerFor(r *http.Request, route provider.Route, session sessions.ID) string {
	pausedUntil, _ := g.pauses.Get(session)
	mayAsk := time.Now().After(pausedUntil)
	switch mode := g.config.Summarizer; {
	case g.config.DryRun, mode == SummarizerNone, mode == SummarizerAgent && !mayAsk:
		return client.SummarizerNone
	case mode == SummarizerAgent:
		return client.SummarizerCaller
	case mode == SummarizerAuto && mayAsk && !route.IsSubscription(r):
		return client.SummarizerAuto
	}
	return client.SummarizerFleet
}

// summaryID names the job that applies a summary by the agent's model. That model wrote it over
// one caller's system prompt, so only a request with that caller's credential can know the name.
func (e *cutter) summaryID(job store.Entry) string {
	return "gateway-summary-" + e.request.Key(job.Covers, true) + e.record.Lessons.Thinking
}

// follow waits for a job that this request has published, and gets the summary that it may ask for.
// It runs in the background, on a copy of the cutter.
func (e *cutter) follow(ctx context.Context, job store.Entry, start history.Prefix, event client.Request) {
	fleet := e.gateway.fleet
	// All this while it holds the request and its credential. Later than this, the provider's cache may have gone.
	const patience = 2 * time.Minute
	result := fleet.wait(ctx, e.caller.tenant, event.JobID, time.Now().Add(patience))
	switch {
	case result == nil:
	case result.SummaryNeeded != nil && e.asker != nil:
		if event.Summary = e.askAgentsModel(ctx, start, event, result.SummaryNeeded); event.Summary != "" {
			event.JobID = e.summaryID(job)
			fleet.publish(ctx, e.caller.tenant, event)
		}
	case result.LLMCalls > 0:
		cost := spent{Usage: provider.Usage{Prompt: result.LLMInputTokens}, output: result.LLMOutputTokens}
		e.reportSummary(ctx, SummarizerFleet, cost, events.CodeOf(result.LLMError))
	}
}

// askAgentsModel returns the summary, or "". After a failure the session does without summaries for a while.
func (e *cutter) askAgentsModel(
	ctx context.Context, start history.Prefix, event client.Request, needed *client.SummaryNeeded,
) string {
	ctx, span := e.gateway.tracer.Start(ctx, "summary")
	defer span.End()
	body, isCached := e.request.Asking(start, needed, e.budget().Size)
	if !isCached {
		var ok bool
		if body, ok = e.askingOverPruned(ctx, event, needed); !ok {
			return ""
		}
	}
	summary, cost, failure := e.asker.ask(ctx, e.rewrap(e.route.ForSummary(body, needed.Tokens)))
	span.SetAttributes(
		attribute.Bool("compactd.summary.extends_prompt", isCached),
		attribute.Int("gen_ai.usage.input_tokens", cost.Prompt),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", cost.CacheRead),
		attribute.Int("gen_ai.usage.output_tokens", cost.output),
	)
	if failure == nil {
		e.reportSummary(ctx, SummarizerAgent, cost, "")
		return summary
	}
	tracing.MarkError(span, failure.Code)
	if ctx.Err() == nil {
		e.gateway.pauses.Add(e.session, time.Now().Add(lessonLasts))
		e.reportSummary(ctx, SummarizerAgent, cost, failure.Code)
		e.log().WarnContext(ctx, "the agent's model wrote no summary, so old rounds are folded",
			"cause", failure, "for", lessonLasts)
	}
	return ""
}

// askingOverPruned takes out only as much as the prompt must lose to fit.
func (e *cutter) askingOverPruned(
	ctx context.Context,
	event client.Request,
	needed *client.SummaryNeeded,
) ([]byte, bool) {
	b := e.budget()
	event.Threshold = max(b.at(fullestShare), b.Tokens-2*needed.Tokens)
	event.Target = event.Threshold
	event.Options.Summarizer = client.SummarizerNone
	event.Options.RecallTool, event.Options.ShellTool = "", ""
	pruned := e.gateway.fleet.standIn(ctx, event)
	if pruned == nil {
		return nil, false
	}
	return e.request.AskingOver(pruned.Transcript, needed)
}

// reportSummary takes an empty code for a summary that was written.
func (e *exchange) reportSummary(ctx context.Context, by string, cost spent, code events.Code) {
	e.gateway.metrics.summary(ctx, by, cost, code)
	e.gateway.Sessions.AddSummary(e.session, cost.Usage, cost.output, code == "")
	if code == "" {
		e.log().InfoContext(ctx, "summarized", "by", by, "input_tokens", cost.Prompt, "cache_read", cost.CacheRead,
			"output_tokens", cost.output)
	}
}
