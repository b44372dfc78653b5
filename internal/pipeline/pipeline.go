// Package pipeline compacts one transcript: it parses it, analyses it, edits a draft,
// writes that and verifies the output. phases.go lists the phases, and each has a file.
// Nothing here does I/O, except through the summarizer.
package pipeline

import (
	"context"
	"log/slog"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/transcript"
)

// Config is what a compaction may use. The zero value runs without a summarizer.
type Config struct {
	Summarizer summary.Summarizer
	// HasModel is true if a model is at hand other than Summarizer, such as that of another worker.
	HasModel bool
	Tracer   trace.Tracer
	Log      *slog.Logger
}

// Compact is [Plan], [Compaction.Summarize] and [Compaction.Apply] in a row, for a valid request. Whatever
// is wrong with the transcript or the summarizer is told in the result. The only error is the cause of ctx.
func Compact(ctx context.Context, request *events.Request, config Config) (*events.Result, error) {
	c := Plan(ctx, request, config)
	return c.Apply(ctx, c.Summarize(ctx))
}

// Plan runs the pre-pass, and works out what a summary must cover if one is needed.
func Plan(ctx context.Context, request *events.Request, config Config) *Compaction {
	c := newCompaction(request, config)
	c.unreadable = c.read(ctx)
	if c.unreadable != nil || c.result.TokensBefore <= request.Threshold {
		return c
	}
	defer c.session.LendBuffer()()
	c.runPrePass(ctx)
	if ctx.Err() == nil {
		c.planSummary(ctx)
	}
	if c.whyNoSummary != nil {
		c.fold(ctx)
	}
	return c
}

// NeedsSummary reports whether the pre-pass was not enough, and a summary would be.
func (c *Compaction) NeedsSummary() bool { return c.result.LLMNeeded }

// Apply finishes the compaction, with the summary if one was needed. The only error is the cause of ctx.
func (c *Compaction) Apply(ctx context.Context, written Summary) (*events.Result, error) {
	result := c.apply(ctx, written)
	c.endSummarizing()
	// A phase that was stopped left its work unfinished, so whatever came of it is dropped.
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	addExcerpts(c.session, result.Blocks)
	return result, nil
}

func (c *Compaction) apply(ctx context.Context, written Summary) *events.Result {
	switch {
	case ctx.Err() != nil:
		return nil
	case c.unreadable != nil:
		return c.result.Explain(events.Failed, events.AsFailure(c.unreadable, events.InvalidTranscript))
	case c.draft == nil:
		return c.returnInput(events.Unchanged)
	}
	defer c.session.LendBuffer()()
	if c.NeedsSummary() {
		c.applySummary(ctx, written)
	}
	if !c.draft.Fits(c.budget.threshold) {
		c.run(ctx, phase{"relieve_tail", relieveTail})
	}
	if ctx.Err() != nil {
		return nil
	}
	return c.finish(ctx)
}

// Compaction runs the phases in order, and fills in the result. The rules are in the phases.
type Compaction struct {
	config  Config
	request *events.Request
	result  *events.Result

	session *analysis.Session
	scale   draft.Scale
	budget  budget
	draft   *draft.Draft
	// now is the transcript as edited so far, once it has been read.
	now *transcript.View
	// edits are those that earlier spans have reported.
	edits editCounts

	plan      summaryPlan
	hasFolded bool
	// summarizing is the phase that asks a model, from [Compaction.Summarize] until its text is applied.
	summarizing *runningPhase
	// unreadable is what is wrong with the transcript.
	unreadable error
	// whyNoSummary is set when the draft needed a summary and got none from a model.
	whyNoSummary *events.Failure
}

func newCompaction(request *events.Request, config Config) *Compaction {
	if config.Tracer == nil {
		config.Tracer = noop.NewTracerProvider().Tracer("")
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	result := events.NewResult()
	result.Attempt = max(1, request.Attempt)
	return &Compaction{config: config, request: request, result: result}
}

// read runs the phases decode and estimate.
func (c *Compaction) read(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	decode := c.begin(ctx, "decode")
	t, err := transcript.Parse(c.request.Transcript, transcript.Format(c.request.Format))
	decode.stopClock()
	if err != nil {
		decode.fail(events.InvalidTranscript)
		decode.end(0)
		return err
	}

	estimate := c.begin(ctx, "estimate")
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
	c.now = &c.session.Transcript.Edit().View
	decode.end(c.session.Tokens)
	estimate.end(c.session.Tokens)
	return nil
}

// run runs a phase with its span and its line in the result.
func (c *Compaction) run(ctx context.Context, p phase) {
	running := c.begin(ctx, p.name)
	p.run(c.session, c.draft, c.budget)
	running.end(c.draft.Size())
}

func (c *Compaction) runPrePass(ctx context.Context) {
	options := &c.request.Options
	hasModel := (c.config.Summarizer != nil || c.config.HasModel) && options.UsesFleet() || options.UsesCaller()
	c.budget = budgetFor(c.session, c.request, c.scale, hasModel)
	c.draft = draft.New(c.session, c.request, c.budget.draftLimits(c.session))
	c.now = c.draft.Now
	if c.draft.DroppedThinking() {
		// compactd's own text invalidates it before any phase has run, so the first must not get the credit.
		c.begin(ctx, "prune_reasoning").end(c.draft.Size())
	}
	c.result.Thinking = c.draft.ThinkingPolicy()
	c.runToTarget(ctx, pruning())
	// With a model at hand, a round leaves the dialogue only under a summary.
	if !hasModel {
		c.fold(ctx)
	}
}

func (c *Compaction) runToTarget(ctx context.Context, phases []phase) {
	for _, p := range phases {
		c.run(ctx, p)
		if c.draft.Fits(c.budget.prePassLimit()) {
			return
		}
	}
}

// fold does without a summary. It runs at most once.
func (c *Compaction) fold(ctx context.Context) {
	if !c.hasFolded && !c.draft.Fits(c.budget.prePassLimit()) {
		c.runToTarget(ctx, folding())
	}
	c.hasFolded = true
}

// fitsOnceClipped clips results that are too large ever to fit, if the draft then does. It reports whether it fits.
func (c *Compaction) fitsOnceClipped(ctx context.Context) bool {
	threshold := c.budget.threshold
	if c.budget.excess > 0 && c.draft.Fits(threshold+c.budget.excess) {
		c.run(ctx, phase{"relieve_tail", relieveTail})
	}
	return c.draft.Fits(threshold)
}

// planSummary deals with a draft that the pre-pass may have left above the threshold.
func (c *Compaction) planSummary(ctx context.Context) {
	if c.fitsOnceClipped(ctx) {
		c.logDecision(ctx, "no LLM: the transcript fits")
		return
	}
	c.plan, c.whyNoSummary = planSummary(c.session, c.draft, c.budget)
	if c.whyNoSummary != nil {
		c.logDecision(ctx, "no LLM: a summary would not make it fit")
		return
	}
	c.result.LLMNeeded = true
	c.logDecision(ctx, "a summary is needed")
}

// logDecision is the pre-pass's one line in the log.
func (c *Compaction) logDecision(ctx context.Context, decision string) {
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
