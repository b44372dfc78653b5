package pipeline

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/tracing"
)

var (
	errDeadline = events.Fail(events.DeadlinePassed,
		"the deadline passed before a summary could be had; submit a higher attempt with a later one")
	errNoSummarizer = events.Fail(events.NoSummarizer,
		"only a summary could make it fit, and the worker has no LLM; give it --llm-model, or raise the threshold")
)

// Summary is the text that a compaction needed, or the reason why there is none.
type Summary struct {
	Text    string
	Failure *events.Failure
}

// Summarize asks a summarizer for the summary, if one is needed. The summarizer may be nil.
func (c *Compaction) Summarize(ctx context.Context, summarizer summary.Summarizer) Summary {
	deadline := c.request.Deadline.Get()
	switch {
	case !c.NeedsSummary(), ctx.Err() != nil:
		return Summary{}
	case summarizer == nil:
		return Summary{Failure: errNoSummarizer}
	case !deadline.IsZero() && !time.Now().Before(deadline):
		return Summary{Failure: errDeadline}
	}
	c.summarizing = c.reporter.begin(ctx, "summarize")
	ctx = trace.ContextWithSpan(ctx, c.summarizing.span)
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, deadline, errDeadline)
		defer cancel()
	}
	response, err := summarizer.Summarize(ctx, summaryRequest(c.session, c.plan))
	c.result.LLMCalls = response.Calls
	c.result.LLMInputTokens = response.InputTokens
	c.result.LLMOutputTokens = response.OutputTokens
	c.summarizing.span.SetAttributes(tracing.LLMCalls.Int(response.Calls))
	switch {
	case err == nil:
		return Summary{Text: response.Text}
	case errors.Is(context.Cause(ctx), errDeadline):
		return Summary{Failure: errDeadline}
	}
	return Summary{Failure: events.AsFailure(err, events.LLMUnavailable)}
}

// applySummary puts a summary in the place of the planned rounds. With none, it writes a digest if the request allows.
func (c *Compaction) applySummary(ctx context.Context, written Summary) {
	text, _ := notes.CleanSummary(secrets.Mask(written.Text))
	text = notes.Shorten(text, c.plan.maxTokens)
	c.whyNoSummary = written.Failure
	if text == "" && c.whyNoSummary == nil {
		c.whyNoSummary = events.Fail(events.LLMBadOutput, "the summary was empty; try again, or use another model")
	}
	if c.whyNoSummary == nil {
		c.replaceRounds(text)
		c.endSummarizing()
		return
	}
	c.endSummarizing()
	c.result.LLMError = c.whyNoSummary.Error()
	if c.request.Options.Fallback == events.FallbackDigest {
		running := c.reporter.begin(ctx, "digest")
		c.replaceRounds(writeDigest(c.session, c.plan))
		running.end(c.draft.Size())
	}
}

// endSummarizing ends the phase that asked a model, if one has begun.
func (c *Compaction) endSummarizing() {
	if c.summarizing == nil {
		return
	}
	if c.whyNoSummary != nil {
		c.summarizing.fail(c.whyNoSummary.Code)
	}
	c.summarizing.end(c.draft.Size())
	c.summarizing = nil
}

func (c *Compaction) replaceRounds(text string) {
	c.draft.Summarize(c.plan.cut, text, c.budget.halfway(), c.plan.quotes)
}
