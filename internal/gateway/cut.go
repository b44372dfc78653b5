package gateway

import (
	"context"
	"strings"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/store"
	"github.com/compactd/compactd/internal/pipeline"
)

// cutter finds the cuts of one exchange. It asks the fleet for them, as the budget decides.
type cutter struct {
	*exchange
	// jobs and stale are those of [store.Found].
	jobs, stale []store.Entry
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
}

// What made a cut.
const (
	byEarlyJob = "early_job"
	byJob      = "job"
	byGateway  = "gateway"
	// byImages is a cut that only removed images, and byThinking one that only removed signed thinking.
	byImages   = "images"
	byThinking = "thinking"
)

// prepare cuts a prompt that is over its budget, and publishes the event for one that soon will be.
func (e *cutter) prepare(ctx context.Context) {
	b := e.budget()
	switch {
	case e.record.Prefix.Covers == e.request.Turns() && e.prompt.Tokens <= b.ceiling:
		// This very request was cut before, and is being sent again.
	case e.request.MustRepeat(), e.record.Lessons.IsPaused:
	case e.prompt.Tokens > b.Tokens, b.hasTooManyImages(e.prompt.Size):
		if c, found := e.findCut(ctx, b); found {
			e.applyIfSmaller(c)
		}
	case e.prompt.Tokens > b.at(earlyShare):
		e.publishEarly(ctx, b)
	}
}

// findCut looks for a cut of a prompt that is over its budget. It finds none if none is worth making.
func (e *cutter) findCut(ctx context.Context, b budget) (c cut, found bool) {
	started := time.Now()
	defer func() { e.waited += time.Since(started) }()
	deadline := started.Add(e.gateway.config.Wait - e.waited)

	if e.prompt.Tokens > b.Tokens {
		c, found = e.cutTokens(ctx, b, deadline)
	}
	if !found && b.hasTooManyImages(e.prompt.Size) {
		c, found = e.carryOver(b, byImages)
	}
	if !found {
		return c, false
	}
	return e.fitBytes(ctx, c, b, deadline), true
}

// carryOver extends the cut in force to the whole request. No text leaves: only old images and invalid thinking.
func (e *cutter) carryOver(b budget, by string) (cut, bool) {
	prefix, err := e.request.Extend(e.record.Prefix, b.Size, e.thinking())
	return cut{prefix: prefix, isProvisional: e.record.IsProvisional, base: e.record.Base, by: by}, err == nil
}

// fitBytes removes text in proportion, if a cut found too few images to get well below the limit on bytes.
func (e *cutter) fitBytes(ctx context.Context, c cut, b budget, deadline time.Time) cut {
	const mostPercentOfLimit = 80
	size := e.request.Join(c.prefix).Bytes
	if size <= b.Bytes/100*mostPercentOfLimit {
		return c
	}
	b.ceiling = b.fixed + int(float64(c.prefix.Tokens)*min(1, float64(b.Bytes)/float64(size)))
	b.Tokens = b.ceiling
	if shorter, found := e.cutTokens(ctx, b, deadline); found {
		return shorter
	}
	return c
}

// cutTokens uses a job that covers the older turns if that leaves enough room, and otherwise compacts them all now.
func (e *cutter) cutTokens(ctx context.Context, b budget, deadline time.Time) (cut, bool) {
	g, shouldCut := b.decide(e.prompt.Tokens, e.floor(b))
	if !shouldCut {
		return cut{}, false
	}
	if c, ok := e.earlyCut(ctx, b, deadline); ok {
		return c, true
	}
	rewrite := e.findRewrite(ctx)
	if rewrite.Stable > e.record.Start().Covers {
		// A cut of the whole request may never match again, but a job for the turns that last can be used many times.
		if c, ok := e.cutTurns(ctx, rewrite.Stable, b.earlyGoal(), b, deadline); ok && b.suffices(c.prefix) {
			return c, true
		}
	}
	if rewrite.IsFresh {
		deadline = time.Time{} // a summary would serve this one request, so the fleet is not asked for one
	}
	return e.cutTurns(ctx, e.request.Turns(), g, b, deadline)
}

// floor is what no cut can remove from the prompt.
func (e *cutter) floor(b budget) pipeline.Floor {
	usual := goal{b.at(summaryShare), b.at(b.targetShare)}
	// If the prompt cannot be read, the compaction says so.
	floor, _ := pipeline.FloorOf(pipelineRequest(e.event(e.record.Prefix, e.request.Turns(), usual)))
	return floor
}

// earlyCut uses the job that went out early, if that asked a model. A mere pruning is quick
// to do again, and is then better: it reaches the target, and knows what the agent has done since.
func (e *cutter) earlyCut(ctx context.Context, b budget, deadline time.Time) (cut, bool) {
	job, pending := e.pendingJob()
	if !pending {
		return cut{}, false
	}
	result := e.gateway.fleet.await(ctx, e.caller.tenant, e.jobID(job), deadline)
	c, ok := e.cutOf(result, job.Covers, e.record.Start(), b)
	c.by = byEarlyJob
	return c, ok && b.suffices(c.prefix) && (result.Status == client.StatusSummarized || c.isProvisional)
}

// cutTurns compacts the first so many turns. It asks the fleet, and runs the pipeline here if no result comes in time.
func (e *cutter) cutTurns(ctx context.Context, turns int, g goal, b budget, deadline time.Time) (cut, bool) {
	start := e.newerStart(ctx, turns)
	if start.Covers == turns && turns < e.request.Turns() {
		return cut{}, false // a summary covers just these turns, and has been tried as it is
	}
	event := e.event(start, turns, g)
	result, by := e.askFleet(ctx, event, turns, deadline), byJob
	if result == nil {
		result, by = e.gateway.fleet.standIn(ctx, event), byGateway
	}
	c, ok := e.cutOf(result, turns, start, b)
	c.by = by
	return c, ok
}

// cutOf joins a result for the first so many turns to the rest. The result may be nil.
func (e *cutter) cutOf(result *client.Result, covers int, start history.Prefix, b budget) (c cut, ok bool) {
	if result == nil || result.Transcript == nil {
		return c, false
	}
	compacted, err := e.request.PrefixOf(result.Transcript, covers)
	if err != nil {
		return c, false
	}
	// If the fleet has no model, no summary will ever take the digest's place.
	hasNoModel := strings.HasPrefix(result.LLMError, string(events.NoSummarizer))
	if result.Status == client.StatusDigested && !hasNoModel {
		c.isProvisional = true
		c.base = start
	}
	c.prefix, err = e.request.Extend(compacted, b.Size, e.thinking())
	return c, err == nil
}
