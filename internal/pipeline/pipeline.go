// Package pipeline compacts one transcript: it parses it, analyses it, edits a draft,
// writes that and verifies the output. phases.go lists the phases, and each has a file.
// Nothing here does I/O, except through the summarizer.
package pipeline

import (
	"context"
	"errors"
	"log/slog"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/transcript"
)

// ErrNeedsSummary is what a pipeline that hands over returns in place of calling a summarizer.
var ErrNeedsSummary = errors.New("the pre-pass is not enough")

// Config is what a compaction may use. The zero value runs without a summarizer.
type Config struct {
	Summarizer summary.Summarizer
	// HandOver stops a job that needs a summary with [ErrNeedsSummary].
	HandOver bool
	Tracer   trace.Tracer
	Log      *slog.Logger
}

// Compact runs a valid request. Whatever is wrong with the transcript or the
// summarizer is told in the result; the only errors are [ErrNeedsSummary] and the cause of ctx.
func Compact(ctx context.Context, request *events.Request, config Config) (*events.Result, error) {
	c := newCompaction(request, config)
	result, err := c.compact(ctx)
	// A phase that was stopped left its work unfinished, so whatever came of it is dropped.
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if result != nil {
		addExcerpts(c.session, result.Blocks)
	}
	return result, err
}

func (c *compaction) compact(ctx context.Context) (*events.Result, error) {
	if err := c.read(ctx); err != nil {
		return c.result.Explain(events.Failed, events.AsFailure(err, events.InvalidTranscript)), nil
	}
	if c.result.TokensBefore <= c.request.Threshold {
		return c.returnInput(events.Unchanged), nil
	}
	defer c.session.LendBuffer()()
	c.runPrePass(ctx)
	if err := c.runLastResorts(ctx); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return c.finish(ctx), nil
}

// compaction runs the phases in order, and fills in the result. The rules are in the phases.
type compaction struct {
	config   Config
	request  *events.Request
	result   *events.Result
	reporter *reporter

	session *analysis.Session
	scale   draft.Scale
	budget  budget
	draft   *draft.Draft

	// whyNoSummary is set when the draft needed a summary and got none from a model.
	whyNoSummary *events.Failure
}

func newCompaction(request *events.Request, config Config) *compaction {
	if config.Tracer == nil {
		config.Tracer = noop.NewTracerProvider().Tracer("")
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	result := events.NewResult()
	result.Attempt = max(1, request.Attempt)
	return &compaction{
		config:   config,
		request:  request,
		result:   result,
		reporter: &reporter{tracer: config.Tracer, result: result},
	}
}

// read runs the phases decode and estimate.
func (c *compaction) read(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	decode := c.reporter.begin(ctx, "decode")
	t, err := transcript.Parse(c.request.Transcript, transcript.Format(c.request.Format))
	decode.stopClock()
	if err != nil {
		decode.fail(events.InvalidTranscript)
		decode.end(0)
		return err
	}

	estimate := c.reporter.begin(ctx, "estimate")
	t.Measure()
	scale := draft.ScaleFor(c.request, t)
	c.result.Format = string(t.Format)
	c.result.TokensBefore = scale.Corrected(t.Tokens())
	c.result.EstimateCorrected = scale.Corrects()
	c.result.Covers = events.Covers{Messages: len(t.Rows), Fingerprint: t.Fingerprint(len(t.Rows))}
	c.session = analysis.Read(ctx, t, c.request)
	if err := c.session.Err(); err != nil {
		decode.end(0)
		estimate.end(0)
		return err
	}
	c.scale = scale
	c.reporter.session = c.session
	c.reporter.scale = scale
	decode.end(c.session.Tokens)
	estimate.end(c.session.Tokens)
	return nil
}

// run runs a phase with its span and its line in the result.
func (c *compaction) run(ctx context.Context, p phase) {
	running := c.reporter.begin(ctx, p.name)
	p.run(c.session, c.draft, c.budget)
	running.end(c.draft.Size())
}

func (c *compaction) runPrePass(ctx context.Context) {
	c.budget = budgetFor(c.session, c.request, c.scale)
	c.draft = draft.New(c.session, c.request, c.budget.draftLimits(c.session))
	if c.draft.DroppedThinking() {
		// compactd's own text invalidates it before any phase has run, so the first must not get the credit.
		c.reporter.begin(ctx, "prune_reasoning").end(c.draft.Size())
	}
	c.result.Thinking = c.draft.ThinkingPolicy()
	for _, p := range prePass() {
		c.run(ctx, p)
		if c.draft.Fits(c.budget.prePassLimit()) {
			return
		}
	}
}

// runLastResorts deals with a draft that the pre-pass left above the threshold.
func (c *compaction) runLastResorts(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	threshold := c.budget.threshold
	relieve := phase{"relieve_tail", relieveTail}
	if c.budget.excess > 0 && c.draft.Fits(threshold+c.budget.excess) {
		c.run(ctx, relieve)
	}
	if c.draft.Fits(threshold) {
		c.logDecision(ctx, "no LLM: the transcript fits")
		return nil
	}

	plan, useless := planSummary(c.session, c.draft, c.budget)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.result.LLMNeeded = useless == nil
	switch {
	case useless != nil:
		c.whyNoSummary = useless
		c.logDecision(ctx, "no LLM: a summary would not make it fit")
	case c.config.HandOver:
		c.logDecision(ctx, "hand over to the summarize stage")
		return ErrNeedsSummary
	default:
		if err := c.summarizeOrFallBack(ctx, plan); err != nil {
			return err
		}
	}
	if !c.draft.Fits(threshold) {
		c.run(ctx, relieve)
	}
	return nil
}

// logDecision is the pre-pass's one line in the log.
func (c *compaction) logDecision(ctx context.Context, decision string) {
	if !c.config.Log.Enabled(ctx, slog.LevelInfo) {
		return
	}
	pruned, protected := []string{}, []string{}
	for _, skill := range c.session.Skills {
		switch {
		case skill.Protection != "":
			protected = append(protected, skill.Name+" ("+skill.Protection+")")
		case skill.WasAvailable():
			pruned = append(pruned, skill.Name)
		}
	}
	c.config.Log.InfoContext(ctx, "pre-pass done",
		"skills_pruned", pruned,
		"skills_protected", protected,
		"tokens_before", c.result.TokensBefore,
		"tokens_after", c.budget.scale.Corrected(c.draft.Size()),
		"decision", decision)
}
