package pipeline

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/tracing"
)

var (
	errDeadline = events.Fail(events.DeadlinePassed,
		"the deadline passed before a summary could be had; submit a higher attempt with a later one")
	errNoSummarizer = events.Fail(events.NoSummarizer,
		"only a summary could make it fit, and the worker has no LLM; give it --llm-model, or raise the threshold")
)

// summarizeOrFallBack asks the model, and failing that writes a digest if the request allows
// one. Otherwise the draft stays as it was. It fails only when ctx ends.
func (c *compaction) summarizeOrFallBack(ctx context.Context, plan summaryPlan) error {
	deadline := c.request.Deadline.Get()
	switch {
	case c.config.Summarizer == nil:
		c.logDecision(ctx, "a summary is needed, but there is no summarizer")
		c.whyNoSummary = errNoSummarizer
	case !deadline.IsZero() && !time.Now().Before(deadline):
		c.logDecision(ctx, "a summary is needed, but the deadline has passed")
		c.whyNoSummary = errDeadline
	default:
		c.logDecision(ctx, "summarize")
		c.whyNoSummary = c.summarize(ctx, plan, deadline)
	}
	if c.whyNoSummary == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.result.LLMError = c.whyNoSummary.Error()
	if c.request.Options.Fallback == events.FallbackDigest {
		running := c.reporter.begin(ctx, "digest")
		c.applySummary(plan, writeDigest(c.session, plan))
		running.end(c.draft.Size())
	}
	return nil
}

func (c *compaction) summarize(ctx context.Context, plan summaryPlan, deadline time.Time) *events.Failure {
	running := c.reporter.begin(ctx, "summarize")
	defer func() { running.end(c.draft.Size()) }()
	ctx = trace.ContextWithSpan(ctx, running.span)
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, deadline, errDeadline)
		defer cancel()
	}

	response, err := c.config.Summarizer.Summarize(ctx, summaryRequest(c.session, plan))
	c.result.LLMCalls = response.Calls
	c.result.LLMInputTokens = response.InputTokens
	c.result.LLMOutputTokens = response.OutputTokens
	running.span.SetAttributes(tracing.LLMCalls.Int(response.Calls))
	text, _ := notes.CleanSummary(secrets.Mask(response.Text))
	text = notes.Shorten(text, plan.maxTokens)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errDeadline):
		err = errDeadline
	case err == nil && text == "":
		err = events.Fail(events.LLMBadOutput, "the summary was empty; try again, or use another model")
	case err == nil:
		c.applySummary(plan, text)
		return nil
	}
	failure := events.AsFailure(err, events.LLMUnavailable)
	running.fail(failure.Code)
	return failure
}

func (c *compaction) applySummary(plan summaryPlan, text string) {
	c.draft.Summarize(plan.cut, text, c.budget.halfway(), plan.quotes)
}
