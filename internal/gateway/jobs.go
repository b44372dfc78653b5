package gateway

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/gateway/budget"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/store"
)

// jobID follows from the turns that a job covers, so replicas that publish at once publish one job.
// A result is of no use once the provider has asked for another policy on thinking.
func (e *cutter) jobID(job store.Entry) string {
	return e.jobName(job.Key + e.record.Lessons.Thinking)
}

// jobName starts with the session's id, by which its jobs can be found and deleted.
func (e *cutter) jobName(rest string) string { return "gateway-" + e.place.Conversation + "-" + rest }

// pendingJob returns the newest job that was published since the cut in force.
func (e *cutter) pendingJob() (store.Entry, bool) {
	if len(e.jobs) == 0 || e.jobs[0].Covers <= e.record.Prefix.Covers {
		return store.Entry{}, false
	}
	return e.jobs[0], true
}

// startJob publishes the job for the first so many turns in the background, unless that has been done.
// Its note comes first, so that the agent's next request finds it, and only one replica pays for its summary.
func (e *cutter) startJob(ctx context.Context, turns int, g budget.Goal) store.Entry {
	if at := slices.IndexFunc(e.jobs, func(job store.Entry) bool { return job.Covers == turns }); at >= 0 {
		return e.jobs[at]
	}
	// The start comes before the key, which must be private if a summary by the agent's model is in it.
	start := e.newerStart(ctx, turns)
	job := store.Entry{IsJob: true, Covers: turns, Key: e.request.Key(turns, e.isPrivate)}
	isFirst := e.gateway.store.NoteJob(ctx, e.place, job, e.request.Trail(turns))
	copied := *e
	copied.exchange = new(*e.exchange)
	e.jobs = append([]store.Entry{job}, e.jobs...)
	e.gateway.fleet.inBackground(ctx, e.jobID(job), func(ctx context.Context) {
		event := copied.event(start, turns, g)
		event.JobID = copied.jobID(job)
		if copied.gateway.fleet.publish(ctx, copied.caller.tenant, event) && isFirst {
			copied.follow(ctx, job, start, event)
		}
	})
	return job
}

// awaitJob returns the best result that a job has by the deadline, or nil.
func (e *cutter) awaitJob(ctx context.Context, job store.Entry, deadline time.Time) *client.Result {
	fleet := e.gateway.fleet
	fleet.awaitBackground(ctx, e.jobID(job), deadline)
	result := fleet.await(ctx, e.caller.tenant, e.jobID(job), deadline)
	if result == nil || result.SummaryNeeded == nil {
		return result
	}
	summarized := fleet.await(ctx, e.caller.tenant, e.summaryID(job), deadline)
	if summarized == nil || summarized.Status != client.StatusSummarized {
		return result
	}
	e.isPrivate = true
	return summarized
}

// askFleet returns the result for the first so many turns, if that comes by the deadline.
// With no deadline, no job is published.
func (e *cutter) askFleet(ctx context.Context, turns int, g budget.Goal, deadline time.Time) *client.Result {
	fleet := e.gateway.fleet
	if deadline.IsZero() || !fleet.isReachable() {
		return nil
	}
	// A summary that comes too late still serves a later request, but one is enough for that.
	if _, isPending := e.pendingJob(); isPending && !time.Now().Before(deadline) {
		return nil
	}
	if !slices.ContainsFunc(e.jobs, func(job store.Entry) bool { return job.Covers == turns }) {
		return e.awaitJob(ctx, e.startJob(ctx, turns, g), deadline)
	}
	// A deeper cut of the same turns is a job of its own, which no later request looks for.
	event := e.event(e.newerStart(ctx, turns), turns, g)
	event.JobID = e.jobName(rand.Text())
	fleet.inBackground(ctx, event.JobID, func(ctx context.Context) { fleet.publish(ctx, e.caller.tenant, event) })
	fleet.awaitBackground(ctx, event.JobID, deadline)
	return fleet.await(ctx, e.caller.tenant, event.JobID, deadline)
}

// publishEarly starts the job for a prompt that will soon be over its budget, so that a summary is ready by then.
// Call it once the provider has accepted the prompt, and so has it in its cache.
func (e *cutter) publishEarly(ctx context.Context) {
	b := e.budget()
	_, pending := e.pendingJob()
	isDue := e.prompt.Tokens > b.At(budget.EarlyShare) && e.prompt.Tokens <= b.Tokens && e.cutBy == ""
	if pending || !isDue || !e.mayCut() || !e.gateway.fleet.isReachable() {
		return
	}
	ctx, done := e.bounded(ctx)
	defer done()
	turns := e.request.Turns()
	if rewrite := e.findRewrite(ctx); rewrite.IsFresh {
		turns = rewrite.Stable
	}
	if turns > e.record.Prefix.Covers {
		e.startJob(ctx, turns, b.EarlyGoal())
	}
}

// newerStart is where a compaction of so many turns starts. It looks
// for a summary that was too late or too little for its own cut, and so has not been used yet.
func (e *cutter) newerStart(ctx context.Context, turns int) history.Prefix {
	// An older one was found by an earlier cut.
	const newestJobs = 3
	fleet := e.gateway.fleet
	start := e.record.Start()
	for _, job := range e.jobs[:min(len(e.jobs), newestJobs)] {
		if job.Covers <= start.Covers || job.Covers > turns {
			continue
		}
		result := fleet.summaryIn(ctx, e.caller.tenant, e.jobID(job))
		if result == nil {
			result = fleet.summaryIn(ctx, e.caller.tenant, e.summaryID(job))
			e.isPrivate = e.isPrivate || result != nil
		}
		if result == nil {
			continue
		}
		if summarized, err := e.request.PrefixOf(result.Transcript, job.Covers); err == nil {
			e.lateSummary = result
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

// event asks for a compaction of the first so many turns, with a prefix in the place of those that it covers.
func (e *cutter) event(start history.Prefix, turns int, g budget.Goal) client.Request {
	options := client.Options(e.request.Options)
	options.Summarizer = e.summarizer
	options.Thinking = e.thinking()
	return client.Request{
		Transcript: e.request.UpTo(start, turns),
		Format:     string(e.route.Format),
		Threshold:  max(1, g.Threshold),
		Target:     max(1, min(g.Target, g.Threshold)),
		SessionID:  e.label(),
		AgentID:    "gateway",
		Options:    options,
	}
}
