package gateway

import (
	"context"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/store"
)

// cut is a prefix that covers the whole request, and could be applied.
type cut struct {
	prefix history.Prefix
	// base is where the next compaction starts; see [store.Record].
	base history.Prefix
	by   string
}

// What made a cut.
const (
	byEarlyJob = "early_job"
	byJob      = "job"
	byGateway  = "gateway"
	// byImages is a cut that only removed tool images, and byThinking one that only removed signed thinking.
	byImages   = "images"
	byThinking = "thinking"
)

// prepare cuts a prompt that is over its budget, and publishes the event for one that soon will be.
// It never fails: the provider may still take a prompt that could not be cut.
func (e *exchange) prepare(ctx context.Context) {
	b := e.budget()
	isOver := e.prompt.Tokens > b.tokens || len(e.prompt.Body) > b.bytes
	switch {
	case e.entry.Covers == e.request.Turns():
		// This very request was cut before, and is being sent again.
	case isOver:
		if c, found := e.findCut(ctx, b, e.worthwhileSize(b)); found && e.isWorthwhile(c, b) {
			e.apply(c)
			e.keep(ctx)
		}
	case e.prompt.Tokens > b.at(earlyShare):
		e.publishEarly(ctx, b)
	}
}

// worthwhileSize is the most tokens that a cut may leave. One that left more would lose the
// provider's cache for a prompt that is nearly as far over its budget as it was.
func (e *exchange) worthwhileSize(b budget) int {
	const leastPercentFreed = 20
	return max(b.tokens, e.prompt.Tokens*(100-leastPercentFreed)/100)
}

func (e *exchange) isWorthwhile(c cut, b budget) bool {
	return b.sizeWith(c.prefix) <= e.worthwhileSize(b) || len(e.prompt.Body) > b.bytes
}

// findCut looks for a cut within the budget, or failing that within so many tokens.
func (e *exchange) findCut(ctx context.Context, b budget, mostTokens int) (c cut, found bool) {
	started := time.Now()
	defer func() { e.waited += time.Since(started) }()
	deadline := started.Add(e.gateway.config.Wait - e.waited)

	if e.prompt.Tokens > b.tokens {
		c, found = e.cutTokens(ctx, b, mostTokens, deadline)
	}
	if !found && len(e.prompt.Body) > b.bytes {
		c, found = e.carryOver(b, byImages)
	}
	if !found {
		return c, false
	}
	return e.fitBytes(ctx, c, b, deadline), true
}

// carryOver extends the cut in force to the whole request. No text leaves: only old images and invalid thinking.
func (e *exchange) carryOver(b budget, by string) (cut, bool) {
	prefix, err := e.request.Extend(e.record.Prefix, b.bytes)
	return cut{prefix: prefix, base: e.record.Base, by: by}, err == nil
}

// fitBytes removes text in proportion, if a cut found too few images to get well below the limit on bytes.
func (e *exchange) fitBytes(ctx context.Context, c cut, b budget, deadline time.Time) cut {
	const mostPercentOfLimit = 80
	size := len(e.request.Join(c.prefix).Body)
	if size <= b.bytes*mostPercentOfLimit/100 {
		return c
	}
	b.tokens = b.fixed + int(float64(c.prefix.Tokens)*float64(b.bytes)/float64(size))
	if shorter, found := e.cutTokens(ctx, b, b.tokens, deadline); found {
		return shorter
	}
	return c
}

// cutTokens uses the job that went out early if that leaves enough room, and otherwise compacts the request now.
func (e *exchange) cutTokens(ctx context.Context, b budget, mostTokens int, deadline time.Time) (best cut, found bool) {
	if c, ok := e.earlyCut(ctx, b, deadline); ok {
		return c, true
	}
	base := e.newerBase(ctx, e.record.Base)
	_, target := b.goal(0)
	for _, limit := range b.limits(mostTokens) {
		if found && b.sizeWith(best.prefix) <= limit {
			break
		}
		result, by := e.compactNow(ctx, e.event(base, limit, target), deadline)
		if result == nil {
			break
		}
		c, ok := e.cutOf(result, e.request.Turns(), base, b)
		if ok && (!found || c.prefix.Tokens < best.prefix.Tokens) {
			c.by = by
			best = c
			found = true
		}
	}
	return best, found
}

func (e *exchange) earlyCut(ctx context.Context, b budget, deadline time.Time) (cut, bool) {
	job, pending := e.pendingJob()
	if !pending {
		return cut{}, false
	}
	result := e.gateway.fleet.await(ctx, e.caller.tenant, jobID(job), deadline)
	c, ok := e.cutOf(result, job.Covers, e.record.Base, b)
	if !ok || b.sizeWith(c.prefix) > b.at(fullestShare) {
		return cut{}, false
	}
	c.by = byEarlyJob
	c.base = e.newerBase(ctx, c.base)
	return c, true
}

// compactNow asks the fleet, and runs the pipeline here if no result has come by the deadline.
func (e *exchange) compactNow(ctx context.Context, event client.Request, deadline time.Time) (*client.Result, string) {
	fleet := e.gateway.fleet
	if time.Now().Before(deadline) {
		// The first job for a request is noted, so that a retry joins it and a late summary is not lost.
		job, isNew := e.newJob()
		if isNew {
			event.JobID = jobID(job)
		}
		id, published := fleet.publish(ctx, e.caller.tenant, event)
		if published && isNew {
			e.jobs = append([]store.Entry{job}, e.jobs...)
			e.gateway.store.NoteJob(ctx, e.place, job)
		}
		if published {
			if result := fleet.await(ctx, e.caller.tenant, id, deadline); result != nil {
				return result, byJob
			}
		}
	}
	return fleet.standIn(ctx, event), byGateway
}

// cutOf joins a result for the first so many turns to the rest. The result may be nil.
func (e *exchange) cutOf(result *client.Result, covers int, base history.Prefix, b budget) (cut, bool) {
	if result == nil || result.Transcript == nil {
		return cut{}, false
	}
	compacted, err := e.request.PrefixOf(result.Transcript, covers)
	if err != nil {
		return cut{}, false
	}
	if result.Status == client.StatusSummarized {
		base = compacted
	}
	prefix, err := e.request.Extend(compacted, b.bytes)
	return cut{prefix: prefix, base: base}, err == nil
}
