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
		"a summary is needed, and the worker has no LLM; give it --llm-model, or raise the threshold")
)

// Summary is the text that a compaction needed, or the reason why there is none.
type Summary struct {
	Text    string
	Failure *events.Failure
}

// Summarize asks the configured summarizer for the summary, if one is needed.
func (c *Compaction) Summarize(ctx context.Context) Summary {
	deadline := c.request.Deadline.Get()
	summarizer := c.config.Summarizer
	switch {
	case !c.NeedsSummary(), ctx.Err() != nil:
		return Summary{}
	case summarizer == nil, !c.request.Options.UsesFleet():
		if c.request.Options.UsesCaller() {
			c.result.SummaryNeeded = summaryNeeded(c.session, c.plan)
		}
		return Summary{Failure: errNoSummarizer}
	case !deadline.IsZero() && !time.Now().Before(deadline):
		return Summary{Failure: errDeadline}
	}
	c.summarizing = c.begin(ctx, "summarize")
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

// applySummary puts a summary in the place of the planned rounds. With none,
// it folds them, and if that is not enough it writes a digest, where the request allows one.
func (c *Compaction) applySummary(ctx context.Context, written Summary) {
	text, _ := notes.CleanSummary(secrets.Mask(written.Text))
	text = notes.Shorten(text, c.plan.maxTokens-c.plan.settled.Tokens())
	c.whyNoSummary = written.Failure
	if text == "" && c.whyNoSummary == nil {
		c.whyNoSummary = events.Fail(events.LLMBadOutput, "the summary was empty; try again, or use another model")
	}
	if c.whyNoSummary == nil {
		if c.summarizing == nil {
			c.summarizing = c.begin(ctx, "summarize")
		}
		c.replaceRounds(notes.Shorten(c.plan.settled.AddTo(text), c.plan.maxTokens))
		c.endSummarizing()
		return
	}
	c.endSummarizing()
	c.result.LLMError = c.whyNoSummary.Error()
	c.fold(ctx)
	if c.fitsOnceClipped(ctx) || c.request.Options.Fallback != events.FallbackDigest {
		return
	}
	var useless *events.Failure
	if c.plan, useless = planSummary(c.session, c.draft, c.budget); useless == nil {
		running := c.begin(ctx, "digest")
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
