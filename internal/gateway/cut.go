package gateway

import (
	"context"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/budget"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/store"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/transcript"
)

// cutter finds the cuts of one exchange. It asks the fleet for them, as the budget decides.
type cutter struct {
	*exchange
	// jobs and stale are those of [store.Found].
	jobs, stale []store.Entry
	// summarizer is who may write a summary, as an event names it, and asker how the agent's model is asked.
	summarizer string
	asker      *asker
	// lateSummary is the result that [cutter.newerStart] last found, or nil.
	lateSummary *client.Result
	// idle is the time since the session's last request, or 0 if this replica did not serve that one.
	idle time.Duration
	// waited is how long the agent has waited for cuts.
	waited time.Duration
}

// cut is a prefix that covers the whole request, and could be applied.
type cut struct {
	prefix history.Prefix
	// isProvisional and base are those of a [store.Record].
	isProvisional bool
	base          history.Prefix
	by            string
	// job is the result that it was made from, or nil if this process made it alone.
	job *client.Result
}

// What made a cut.
const (
	byEarlyJob = "early_job"
	byJob      = "job"
	byGateway  = "gateway"
	// byLateSummary is a cut that put a summary in the place of one that had to do without.
	byLateSummary = "late_summary"
	// byIdle is a cut that was made before it was due, since the cache had expired.
	byIdle = "idle"
	// byImages is a cut that only removed images, and byThinking one that only removed signed thinking.
	byImages   = "images"
	byThinking = "thinking"
)

// prepare cuts a prompt that is over its budget.
func (e *cutter) prepare(ctx context.Context) {
	if !e.gateway.fleet.nc.IsConnected() && e.mayCut() {
		e.catchUp(ctx)
	}
	b := e.budget()
	switch {
	case e.record.Prefix.Covers == e.request.Turns() && e.prompt.Tokens <= b.Ceiling:
		// This very request was cut before, and is being sent again.
	case !e.mayCut():
	case e.prompt.Tokens > b.Tokens, b.HasTooManyImages(e.prompt.Size):
		e.makeCut(ctx)
	case e.record.IsProvisional:
		e.useLateSummary(ctx, b)
	case e.cacheHasExpired():
		e.cutAhead(ctx, b)
	}
}

func (e *cutter) cacheHasExpired() bool {
	const shortestCache = 5 * time.Minute
	if e.idle <= shortestCache {
		return false
	}
	lasts := e.request.CacheLasts()
	return lasts > 0 && e.idle > lasts
}

// cutAhead makes the cut that an early job has prepared, at a time when the provider's cache is lost anyway.
func (e *cutter) cutAhead(ctx context.Context, b budget.Budget) {
	if _, isReady := e.pendingJob(); !isReady {
		return
	}
	ctx, done := e.bounded(ctx)
	defer done()
	c, ok := e.cutHere(ctx, e.newerStart(ctx, e.request.Turns()), b)
	if c.by = byIdle; ok && !c.isProvisional {
		e.applyIfSmaller(c)
	}
}

func (e *cutter) mayCut() bool {
	return e.isOn() && !e.request.MustRepeat() && !e.record.Lessons.IsPaused && !e.route.IsSideRequest
}

// useLateSummary cuts again if the summary that the last cut had to do without has come. The sooner
// that is done, the fewer new turns there are whose place in the provider's cache is lost.
func (e *cutter) useLateSummary(ctx context.Context, b budget.Budget) {
	ctx, done := e.bounded(ctx)
	defer done()
	start := e.newerStart(ctx, e.request.Turns())
	if start.Covers == e.record.Start().Covers {
		return
	}
	// No model is asked here, or each late summary could lead to another.
	if c, ok := e.cutHere(ctx, start, b); ok && b.SizeWith(c.prefix) <= b.Tokens {
		c.by = byLateSummary
		e.apply(c)
	}
}

// cutHere compacts the whole request in this process, with no model.
func (e *cutter) cutHere(ctx context.Context, start history.Prefix, b budget.Budget) (cut, bool) {
	turns := e.request.Turns()
	g, _ := b.Decide(e.prompt.Tokens, e.floor(b))
	return e.cutOf(e.gateway.fleet.standIn(ctx, e.event(start, turns, g)), turns, start, b)
}

// makeCut applies what findCut finds, and reports whether it did.
func (e *cutter) makeCut(ctx context.Context) bool {
	c, found := e.findCut(ctx, e.budget())
	return found && e.applyIfSmaller(c)
}

// findCut looks for a cut of a prompt that is over its budget. It finds none if none is worth making.
func (e *cutter) findCut(ctx context.Context, b budget.Budget) (c cut, found bool) {
	started := time.Now()
	defer func() { e.waited += time.Since(started) }()
	// The last fifth is for looking up older summaries, and for storing the cut.
	deadline := started.Add(e.gateway.config.Wait*4/5 - e.delay)
	ctx, done := e.bounded(ctx)
	defer done()
	e.dropImagesForJob(b)

	if e.prompt.Tokens > b.Tokens {
		c, found = e.cutTokens(ctx, b, deadline)
	}
	if !found && b.HasTooManyImages(e.prompt.Size) {
		c, found = e.carryOver(b, byImages)
	}
	if !found {
		return c, false
	}
	return e.fitBytes(ctx, c, b, deadline), true
}

// dropImagesForJob removes old images first from a history that is too large to send to a worker.
func (e *cutter) dropImagesForJob(b budget.Budget) {
	const largestJob = transcript.MaxBytes / 2
	if e.prompt.Bytes <= largestJob {
		return
	}
	b.Bytes = min(b.Bytes, largestJob)
	if c, found := e.carryOver(b, byImages); found {
		e.applyIfSmaller(c)
	}
}

// carryOver extends the cut in force to the whole request. No text leaves: only old images and invalid thinking.
func (e *cutter) carryOver(b budget.Budget, by string) (cut, bool) {
	prefix, err := e.request.Extend(e.record.Prefix, b.Size, e.thinking())
	return cut{prefix: prefix, isProvisional: e.record.IsProvisional, base: e.record.Base, by: by}, err == nil
}

// fitBytes removes text in proportion, if a cut found too few images to get well below the limit on bytes.
func (e *cutter) fitBytes(ctx context.Context, c cut, b budget.Budget, deadline time.Time) cut {
	const mostPercentOfLimit = 80
	size := e.request.Join(c.prefix).Bytes
	if size <= b.Bytes/100*mostPercentOfLimit {
		return c
	}
	b.Ceiling = b.Fixed + int(float64(c.prefix.Tokens)*min(1, float64(b.Bytes)/float64(size)))
	b.Tokens = b.Ceiling
	if shorter, found := e.cutTokens(ctx, b, deadline); found {
		return shorter
	}
	return c
}

// cutTokens uses a job that covers the older turns if that leaves enough room, and otherwise compacts them all now.
func (e *cutter) cutTokens(ctx context.Context, b budget.Budget, deadline time.Time) (cut, bool) {
	g, shouldCut := b.Decide(e.prompt.Tokens, e.floor(b))
	if !shouldCut {
		return cut{}, false
	}
	if c, ok := e.earlyCut(ctx, b, deadline); ok {
		return e.pruneFurther(ctx, c, b), true
	}
	rewrite := e.findRewrite(ctx)
	if rewrite.Stable > e.record.Start().Covers {
		// A cut of the whole request may never match again, but a job for the turns that last can be used many times.
		if c, ok := e.cutTurns(ctx, rewrite.Stable, b.EarlyGoal(), b, deadline); ok && b.Suffices(c.prefix) {
			return c, true
		}
	}
	if rewrite.IsFresh {
		deadline = time.Time{} // a summary would serve this one request, so the fleet is not asked for one
	}
	return e.cutTurns(ctx, e.request.Turns(), g, b, deadline)
}

// floor is what no cut can remove from the prompt.
func (e *cutter) floor(b budget.Budget) pipeline.Floor {
	usual := budget.Goal{Threshold: b.At(budget.SummaryShare), Target: b.At(b.TargetShare)}
	// If the prompt cannot be read, the compaction says so.
	floor, _ := pipeline.FloorOf(pipelineRequest(e.event(e.record.Prefix, e.request.Turns(), usual)))
	return floor
}

// earlyCut uses the job that went out early, if that asked a model. A mere pruning is quick
// to do again, and is then better: it reaches the target, and knows what the agent has done since.
func (e *cutter) earlyCut(ctx context.Context, b budget.Budget, deadline time.Time) (cut, bool) {
	job, pending := e.pendingJob()
	if !pending {
		return cut{}, false
	}
	result := e.awaitJob(ctx, job, deadline)
	c, ok := e.cutOf(result, job.Covers, e.record.Start(), b)
	c.by = byEarlyJob
	if ok && (result.SummaryNeeded != nil || result.Status == client.StatusSummarized) {
		e.asker = nil // the agent's model is asked once for each cut
	}
	return c, ok && b.Suffices(c.prefix) && (result.Status == client.StatusSummarized || c.isProvisional)
}

// pruneFurther prunes the turns that came after an early job, since the provider's cache is lost for those too.
func (e *cutter) pruneFurther(ctx context.Context, c cut, b budget.Budget) cut {
	size, target := b.SizeWith(c.prefix), b.At(b.TargetShare)
	if size <= target || c.isProvisional {
		return c
	}
	// Any saving meets this threshold. The event says that a model is at hand, so that no round is folded.
	event := e.event(c.prefix, e.request.Turns(), budget.Goal{Threshold: size - 1, Target: target})
	event.Options.Summarizer = client.SummarizerCaller
	result := e.gateway.fleet.standIn(ctx, event)
	pruned, ok := e.cutOf(result, e.request.Turns(), c.prefix, b)
	if ok && result.Status == client.StatusPruned && !pruned.isProvisional {
		c.prefix = pruned.prefix
	}
	return c
}

// cutTurns compacts the first so many turns. It asks the fleet, and runs the pipeline here if no result comes in time.
func (e *cutter) cutTurns(
	ctx context.Context, turns int, g budget.Goal, b budget.Budget, deadline time.Time,
) (cut, bool) {
	start := e.newerStart(ctx, turns)
	if start.Covers == turns && turns < e.request.Turns() {
		return cut{}, false // a summary covers just these turns, and has been tried as it is
	}
	result, by := e.askFleet(ctx, turns, g, deadline), byJob
	if result == nil {
		result, by = e.gateway.fleet.standIn(ctx, e.event(start, turns, g)), byGateway
	}
	c, ok := e.cutOf(result, turns, start, b)
	c.by = by
	// The fleet may yet answer its job with a summary.
	if by == byGateway && len(e.jobs) > 0 && e.jobs[0].Covers > start.Covers {
		c.isProvisional = true
		c.base = start
	}
	return c, ok
}

// cutOf joins a result for the first so many turns to the rest. The result may be nil.
func (e *cutter) cutOf(result *client.Result, covers int, start history.Prefix, b budget.Budget) (c cut, ok bool) {
	if result == nil || result.Transcript == nil {
		return c, false
	}
	compacted, err := e.request.PrefixOf(result.Transcript, covers)
	if err != nil {
		return c, false
	}
	if c.job = result; result.JobID == "" {
		c.job = e.lateSummary
	}
	// If no model is at hand, no summary will ever take the place of what was folded.
	hasNoModel := events.CodeOf(result.LLMError) == events.NoSummarizer && result.SummaryNeeded == nil
	if result.LLMError != "" && !hasNoModel {
		c.isProvisional = true
		c.base = start
	}
	c.prefix, err = e.request.Extend(compacted, b.Size, e.thinking())
	return c, err == nil
}
