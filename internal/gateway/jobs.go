package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/store"
)

// jobID follows from the turns that a job covers, so replicas that publish at once publish one job.
// A result is of no use once the provider has asked for another policy on thinking.
func (e *cutter) jobID(job store.Entry) string {
	return "gateway-" + job.Key + e.record.Lessons.Thinking
}

// pendingJob returns the newest job that was published since the cut in force.
func (e *cutter) pendingJob() (store.Entry, bool) {
	if len(e.jobs) == 0 || e.jobs[0].Covers <= e.record.Prefix.Covers {
		return store.Entry{}, false
	}
	return e.jobs[0], true
}

// jobFor names a job for the first so many turns, and reports false if that has been published before.
func (e *cutter) jobFor(turns int) (job store.Entry, isNew bool) {
	job = store.Entry{IsJob: true, Covers: turns, Key: e.request.Key(turns, e.isPrivate)}
	return job, !slices.ContainsFunc(e.jobs, func(earlier store.Entry) bool { return earlier.Covers == turns })
}

// askFleet publishes an event for the first so many turns, and returns its result if that comes by the deadline.
func (e *cutter) askFleet(ctx context.Context, event client.Request, turns int, deadline time.Time) *client.Result {
	if !time.Now().Before(deadline) {
		return nil
	}
	// The first job for some turns is noted, so that a retry joins it and a late summary is not lost.
	job, isNew := e.jobFor(turns)
	if isNew {
		event.JobID = e.jobID(job)
	}
	id, published := e.gateway.fleet.publish(ctx, e.caller.tenant, event)
	if !published {
		return nil
	}
	if isNew {
		e.jobs = append([]store.Entry{job}, e.jobs...)
		e.gateway.store.NoteJob(ctx, e.place, job, e.request.Trail(turns))
	}
	return e.gateway.fleet.await(ctx, e.caller.tenant, id, deadline)
}

// publishEarly sends the event while the request goes on to the provider.
func (e *cutter) publishEarly(ctx context.Context, b budget) {
	fleet := e.gateway.fleet
	if _, pending := e.pendingJob(); pending || !fleet.isReachable() {
		return
	}
	turns := e.request.Turns()
	if rewrite := e.findRewrite(ctx); rewrite.IsFresh {
		if rewrite.Stable <= e.record.Prefix.Covers {
			return
		}
		turns = rewrite.Stable
	}
	job, _ := e.jobFor(turns)
	// The note comes first: the agent's next request may arrive before the event is stored.
	e.gateway.store.NoteJob(ctx, e.place, job, e.request.Trail(turns))
	ctx = context.WithoutCancel(ctx)
	copied := *e
	copied.exchange = new(*e.exchange)
	fleet.publishing.Go(func() {
		event := copied.event(copied.newerStart(ctx, turns), turns, b.earlyGoal())
		event.JobID = copied.jobID(job)
		fleet.publish(ctx, copied.caller.tenant, event)
	})
}

// newerStart is where a compaction of so many turns starts. It looks
// for a summary that was too late or too little for its own cut, and so has not been used yet.
func (e *cutter) newerStart(ctx context.Context, turns int) history.Prefix {
	// An older one was found by an earlier cut.
	const newestJobs = 2
	start := e.record.Start()
	for _, job := range e.jobs[:min(len(e.jobs), newestJobs)] {
		if job.Covers <= start.Covers || job.Covers > turns {
			continue
		}
		result := e.gateway.fleet.collect(ctx, e.caller.tenant, e.jobID(job))
		if result == nil || result.Status != client.StatusSummarized {
			continue
		}
		if summarized, err := e.request.PrefixOf(result.Transcript, job.Covers); err == nil {
			return summarized
		}
	}
	return start
}

// findRewrite looks among the entries that do not match for one whose turns the agent has changed since.
// The zero value means that there is none.
func (e *cutter) findRewrite(ctx context.Context) history.Rewrite {
	// Most are other branches, and each costs a read.
	const mostReads = 4
	earlier := slices.DeleteFunc(slices.Clone(e.stale), func(entry store.Entry) bool {
		return entry.Covers > e.request.Turns()
	})
	for _, entry := range earlier[:min(len(earlier), mostReads)] {
		record, _ := e.gateway.store.Get(ctx, e.place, entry) // without a trail, no turn has changed
		if rewrite, found := e.request.RewriteSince(record.Trail); found {
			return rewrite
		}
	}
	return history.Rewrite{}
}
