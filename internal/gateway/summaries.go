package gateway

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/budget"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/store"
	"github.com/compactd/compactd/internal/tracing"
)

// A worker decides whether a job needs a summary. If it leaves that to the gateway, the
// gateway asks the agent's model, and publishes the same event again with the text.

// summarizerFor says who may write the summaries of a request's session, as an event names it.
func (v visit) summarizerFor(session sessions.ID, mode string) string {
	pausedUntil, _ := v.pauses.Get(pauseOf(session, v.caller.credential))
	mayAsk := time.Now().After(pausedUntil)
	switch {
	case v.config.DryRun, mode == SummarizerNone, mode == SummarizerAgent && !mayAsk:
		return client.SummarizerNone
	case mode == SummarizerAgent:
		return client.SummarizerCaller
	case mode == SummarizerAuto && mayAsk && !provider.IsSubscription(v.r):
		return client.SummarizerAuto
	}
	return client.SummarizerFleet
}

// pauseOf keeps one caller's bad key or spent quota from pausing others, whose conversations may open alike.
func pauseOf(session sessions.ID, credential []byte) sessions.ID {
	session.Conversation += string(credential)
	return session
}

// summaryID names the job that applies a summary by the agent's model. That model wrote it over
// one caller's system prompt, so only a request with that caller's credential can know the name.
func (e *cutter) summaryID(job store.Entry) string {
	return e.jobName("summary-" + e.request.Key(job.Covers, true) + e.record.Lessons.Thinking)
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
		cost := sessions.Summaries{Input: provider.Usage{Prompt: result.LLMInputTokens}, Output: result.LLMOutputTokens}
		e.reportSummary(ctx, SummarizerFleet, cost, events.CodeOf(result.LLMError))
	}
}

// askAgentsModel returns the summary, or "". After a failure the session does without summaries for a while.
func (e *cutter) askAgentsModel(
	ctx context.Context, start history.Prefix, event client.Request, needed *client.SummaryNeeded,
) string {
	ctx, span := e.gateway.tracer.Start(ctx, "summary")
	defer span.End()
	// The provider has cached the prefix in force, which is not the job's start after a provisional cut.
	sent, inSent := e.record.Prefix, *needed
	inSent.Messages += len(sent.Rows) - sent.Covers - (len(start.Rows) - start.Covers)
	body := e.request.Asking(sent, &inSent, e.budget().Size)
	isCached := body != nil
	shorter := func() []byte { return nil }
	if !isCached {
		body = e.askingOverPruned(ctx, start, event, needed)
		shorter = func() []byte { return e.askingOverFolded(ctx, event, needed) }
	}
	if body == nil {
		return ""
	}
	summary, cost, failure := e.asker.ask(ctx, body, shorter, needed.Tokens)
	span.SetAttributes(
		attribute.Bool("compactd.summary.extends_prompt", isCached),
		attribute.Int("gen_ai.usage.input_tokens", cost.Input.Prompt),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", cost.Input.CacheRead),
		attribute.Int("gen_ai.usage.output_tokens", cost.Output),
	)
	if failure == nil {
		e.reportSummary(ctx, SummarizerAgent, cost, "")
		return summary
	}
	tracing.MarkError(span, failure.Code)
	if ctx.Err() == nil {
		e.gateway.pauses.Add(pauseOf(e.session, e.caller.credential), time.Now().Add(lessonLasts))
		e.reportSummary(ctx, SummarizerAgent, cost, failure.Code)
		e.log().WarnContext(ctx, "the agent's model wrote no summary, so old rounds are folded",
			"cause", failure, "for", lessonLasts)
	}
	return ""
}

// askingOverPruned keeps every round, even if that passes the threshold: the summary
// is to take their place, so its model must have seen them. It returns nil if it fails.
func (e *cutter) askingOverPruned(
	ctx context.Context, start history.Prefix, event client.Request, needed *client.SummaryNeeded,
) []byte {
	event = e.shrinking(event, needed)
	event.Threshold = max(event.Target, e.request.Join(start).Tokens-1)
	event.Options.Summarizer = client.SummarizerCaller
	transcript := event.Transcript
	if pruned := e.gateway.fleet.standIn(ctx, event); pruned != nil && pruned.LLMError == "" {
		transcript = pruned.Transcript
	}
	return e.request.AskingOver(transcript, needed)
}

// askingOverFolded is for a provider that refuses so long a prompt. It takes out as much as the threshold demands.
func (e *cutter) askingOverFolded(ctx context.Context, event client.Request, needed *client.SummaryNeeded) []byte {
	folded := e.gateway.fleet.standIn(ctx, e.shrinking(event, needed))
	if folded == nil {
		return nil
	}
	return e.request.AskingOver(folded.Transcript, needed)
}

// shrinking has an event make room for the summary, with no model, and offer no search to one that may call no tool.
func (e *cutter) shrinking(event client.Request, needed *client.SummaryNeeded) client.Request {
	b := e.budget()
	event.Threshold = max(b.At(budget.FullestShare), b.Tokens-2*needed.Tokens)
	event.Target = event.Threshold
	event.Options.Summarizer = client.SummarizerNone
	event.Options.RecallTool, event.Options.ShellTool = "", ""
	return event
}

// reportSummary takes an empty code for a summary that was written.
func (e *exchange) reportSummary(ctx context.Context, by string, cost sessions.Summaries, code events.Code) {
	labels := e.labels()
	e.gateway.metrics.summaries.Add(ctx, 1, labels, label("by", by), label("outcome", cmp.Or(string(code), "written")))
	e.gateway.metrics.summaryCost(ctx, labels, by, cost)
	if code == "" {
		cost.Written = 1
		e.log().InfoContext(ctx, "summarized", "by", by, "input_tokens", cost.Input.Prompt,
			"cache_read", cost.Input.CacheRead, "output_tokens", cost.Output)
	} else {
		cost.Failed = 1
	}
	e.gateway.Sessions.AddSummary(e.session, cost)
}
