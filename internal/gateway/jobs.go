package gateway

import (
	"context"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/store"
)

// jobID follows from the turns that a job covers, so replicas that publish at once publish one job.
func jobID(job store.Entry) string { return "gateway-" + job.Key }

// pendingJob returns the newest job that was published since the cut in force.
func (e *exchange) pendingJob() (store.Entry, bool) {
	if len(e.jobs) == 0 || e.jobs[0].Covers <= e.record.Prefix.Covers {
		return store.Entry{}, false
	}
	return e.jobs[0], true
}

// newJob names a job for the whole request, and reports false if that has been published before.
func (e *exchange) newJob() (job store.Entry, isNew bool) {
	turns := e.request.Turns()
	job = store.Entry{IsJob: true, Covers: turns, Key: e.request.Key(turns)}
	return job, len(e.jobs) == 0 || e.jobs[0] != job
}

// publishEarly sends the event while the request goes on to the provider.
func (e *exchange) publishEarly(ctx context.Context, b budget) {
	fleet := e.gateway.fleet
	if _, pending := e.pendingJob(); pending || !fleet.isReachable() {
		return
	}
	job, _ := e.newJob()
	// The note comes first: the agent's next request may arrive before the event is stored.
	e.gateway.store.NoteJob(ctx, e.place, job)
	ctx = context.WithoutCancel(ctx)
	copied := *e
	fleet.publishing.Go(func() {
		threshold, target := b.goal(100 - earlyShare)
		event := copied.event(copied.newerBase(ctx, copied.record.Base), threshold, target)
		event.JobID = jobID(job)
		fleet.publish(ctx, copied.caller.tenant, event)
	})
}

// newerBase looks for a summary that came too late for its own cut, and so has not been used yet.
func (e *exchange) newerBase(ctx context.Context, base history.Prefix) history.Prefix {
	// An older one was found by an earlier cut.
	const newestJobs = 2
	for _, job := range e.jobs[:min(len(e.jobs), newestJobs)] {
		if job.Covers <= base.Covers {
			break
		}
		result := e.gateway.fleet.collect(ctx, e.caller.tenant, jobID(job))
		if result == nil || result.Status != client.StatusSummarized {
			continue
		}
		if summarized, err := e.request.PrefixOf(result.Transcript, job.Covers); err == nil {
			return summarized
		}
	}
	return base
}
