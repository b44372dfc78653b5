package worker

import (
	"context"

	"github.com/compactd/compactd/internal/events"
)

// maxCrashes is how often an event may be redelivered and go silent again before it is given up.
const maxCrashes = 3

// admit decides, before anything is decoded, whether and when the job may run.
// It returns a function that frees the job's memory.
func (j *job) admit(ctx context.Context) (free func(), err error) {
	size, err := j.event.DecodedSize()
	if err != nil {
		return nil, err
	}
	if j.deliveries > 1 {
		j.crashes, err = j.store.Crashes(ctx, j.event)
		if err != nil {
			return nil, err
		}
	}
	limit := maxCrashes
	if j.src.stage == events.Summarize {
		// A summary takes minutes, so it is often running when another job crashes the worker.
		limit *= 2
	}
	if j.crashes >= limit {
		return nil, events.Fail(events.DeadLettered,
			"workers died %d times while running this job; an operator can see it with publisher dead", j.crashes+1)
	}

	j.src.yield(ctx)
	// A job that has crashed a worker runs alone, so that no other is blamed if it does so again.
	free, err = j.src.reserve(ctx, int64(size), j.crashes > 0)
	if err != nil {
		return nil, err
	}
	if j.deliveries > 1 {
		j.crashCounted = true
		if err := j.store.SetCrashes(ctx, j.event, j.crashes+1); err != nil {
			free()
			return nil, err
		}
	}
	return free, nil
}

// reserve waits until a job's decoded size fits beside the jobs that are running. One that is
// larger than the source's whole allowance, or must run alone, waits until the others are done.
func (s *source) reserve(ctx context.Context, size int64, alone bool) (free func(), err error) {
	if alone || size > s.allowance {
		size = s.allowance
	}
	from := []*source{s}
	// In the summarize stage a job is alone only in its lane, or it would hold up the other for minutes.
	if alone && s.stage == events.PrePass {
		from = s.stageSources
	}
	var held []*source
	free = func() {
		for _, src := range held {
			src.memory.Release(size)
		}
	}
	for _, src := range from {
		if src.memory.Acquire(ctx, size) != nil {
			free()
			return nil, context.Cause(ctx)
		}
		held = append(held, src)
	}
	return free, nil
}
