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
	// byImages is a cut that only removed tool images.
	byImages = "images"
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
		if c, found := e.findCut(ctx, b); found && e.isWorthwhile(c, b) {
			e.apply(c)
			e.keep(ctx)
		}
	case e.prompt.Tokens > b.at(earlyShare):
		e.publishEarly(ctx, b)
	}
}

// isWorthwhile refuses a cut that loses the provider's cache and leaves the prompt nearly as far over as it was.
func (e *exchange) isWorthwhile(c cut, b budget) bool {
	size := b.fixed + c.prefix.Tokens
	return size <= b.tokens || e.prompt.Tokens-size >= e.prompt.Tokens*(100-usefulShare)/100 ||
		len(e.prompt.Body) > b.bytes
}

// cutDeeper answers a provider's refusal, which may be of the prompt's bytes. It reports whether the prompt shrank.
func (e *exchange) cutDeeper(ctx context.Context, ofBytes bool) bool {
	// The provider's real limit is somewhere below what it refused.
	const shareOfRefused = 90
	if ofBytes {
		e.record.Ceiling.Bytes = len(e.prompt.Body) * shareOfRefused / 100
	} else {
		fixed := e.request.Fixed()
		e.record.Ceiling.Tokens = fixed + (e.prompt.Tokens-fixed)*shareOfRefused/100
	}
	c, found := e.findCut(ctx, e.budget())
	if !found || len(e.request.Join(c.prefix).Body) >= len(e.prompt.Body) {
		return false
	}
	e.apply(c)
	return true
}

func (e *exchange) findCut(ctx context.Context, b budget) (c cut, found bool) {
	started := time.Now()
	defer func() { e.waited += time.Since(started) }()
	deadline := started.Add(e.gateway.config.Wait)

	if e.prompt.Tokens > b.tokens {
		c, found = e.cutTokens(ctx, b, deadline)
	}
	if !found && len(e.prompt.Body) > b.bytes {
		prefix, err := e.request.Extend(e.record.Prefix, b.bytes)
		c = cut{prefix: prefix, base: e.record.Base, by: byImages}
		found = err == nil
	}
	if !found {
		return c, false
	}
	// If there were not enough images to remove, text must go in proportion.
	if size := len(e.request.Join(c.prefix).Body); size > b.bytes*usefulShare/100 {
		b.tokens = b.fixed + int(float64(c.prefix.Tokens)*float64(b.bytes)/float64(size))
		if shorter, ok := e.cutTokens(ctx, b, deadline); ok {
			return shorter, true
		}
	}
	return c, true
}

// cutTokens uses the job that went out early if that leaves enough room, and otherwise compacts the request now.
func (e *exchange) cutTokens(ctx context.Context, b budget, deadline time.Time) (best cut, found bool) {
	fleet := e.gateway.fleet
	if job, pending := e.pendingJob(); pending {
		result := fleet.await(ctx, e.caller.tenant, jobID(job), deadline)
		c, ok := e.cutOf(result, job.Covers, e.record.Base, b)
		if ok && b.fixed+c.prefix.Tokens <= b.at(usefulShare) {
			c.by = byEarlyJob
			c.base = e.newerBase(ctx, c.base)
			return c, true
		}
	}
	base := e.newerBase(ctx, e.record.Base)
	threshold, target := b.goal(0)
	// If what must stay does not fit under the usual threshold, any size within the budget is better than none.
	for _, limit := range []int{threshold, b.tokens} {
		result, by := e.compactNow(ctx, e.event(base, limit, target), deadline)
		c, ok := e.cutOf(result, e.request.Turns(), base, b)
		if ok && (!found || c.prefix.Tokens < best.prefix.Tokens) {
			c.by = by
			best = c
			found = true
		}
		if result == nil || found && b.fixed+best.prefix.Tokens <= b.tokens {
			break
		}
	}
	return best, found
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
