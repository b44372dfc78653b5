package pipeline

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tracing"
)

var errDeadline = events.Fail(events.DeadlinePassed, "the deadline passed before a summary could be had; submit a higher attempt with a later one")

// summarizeIfPossible leaves the transcript as it was if no summary can be had.
// It fails only when ctx ends, which says nothing about the job.
func (j *job) summarizeIfPossible(ctx context.Context, plan summaryPlan) error {
	deadline := j.request.Deadline.Get()
	switch {
	case j.Summarizer == nil:
		j.logDecision(ctx, "a summary is needed, but there is no summarizer")
		j.obstacle = events.Fail(events.NoSummarizer, "only a summary could make it fit, and the worker has no LLM; give it --llm-model, or raise the threshold")
	case !deadline.IsZero() && !time.Now().Before(deadline):
		j.logDecision(ctx, "a summary is needed, but the deadline has passed")
		j.obstacle = errDeadline
	default:
		j.logDecision(ctx, "summarize")
		j.obstacle = j.summarize(ctx, plan, deadline)
	}
	if j.obstacle != nil {
		j.result.LLMError = j.obstacle.Error()
		return context.Cause(ctx)
	}
	return nil
}

func (j *job) summarize(ctx context.Context, plan summaryPlan, deadline time.Time) *events.Failure {
	phase := j.begin(ctx, "summarize")
	defer func() { phase.end(j.size()) }()
	ctx = trace.ContextWithSpan(ctx, phase.span)
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, deadline, errDeadline)
		defer cancel()
	}

	summary, err := j.Summarizer.Summarize(ctx, j.material(plan))
	j.result.LLMCalls, j.result.LLMInputTokens, j.result.LLMOutputTokens = summary.Calls, summary.InputTokens, summary.OutputTokens
	phase.span.SetAttributes(tracing.LLMCalls.Int(summary.Calls))
	text, _ := notes.CleanSummary(summary.Text)
	text = notes.Shorten(text, plan.budget)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errDeadline):
		err = errDeadline
	case err == nil && text == "":
		err = events.Fail(events.LLMBadOutput, "the summary was empty; try again, or use another model")
	case err == nil:
		j.replaceTurns(plan, text)
		return nil
	}
	failure := events.AsFailure(err, events.LLMUnavailable)
	phase.fail(failure.Code)
	return failure
}
