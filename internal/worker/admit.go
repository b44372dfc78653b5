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
		if j.crashes, err = j.store.Crashes(ctx, j.event); err != nil {
			return nil, err
		}
	}
	limit := maxCrashes
	if j.src.stage == events.Summarize {
		limit *= 2 // these run for minutes, and so die with every crash of the first stage
	}
	if j.crashes >= limit {
		return nil, events.Fail(events.DeadLettered, "workers died %d times while running this job; an operator can see it with publisher dead", j.crashes+1)
	}

	j.src.yield(ctx)
	// A suspect runs alone, so that its neighbours are not blamed for the next crash.
	if free, err = j.reserve(ctx, int64(size), j.crashes > 0); err != nil {
		return nil, err
	}
	if j.deliveries > 1 {
		j.counted = true
		if err := j.store.SetCrashes(ctx, j.event, j.crashes+1); err != nil {
			free()
			return nil, err
		}
	}
	return free, nil
}

// reserve waits until the job's decoded size fits beside those that are running.
// One that is larger than the whole allowance runs when the others are done.
func (j *job) reserve(ctx context.Context, size int64, alone bool) (free func(), err error) {
	allowance := j.config.MaxBytes / int64(len(j.sources))
	if alone || size > allowance {
		size = allowance
	}
	var held []*source
	free = func() {
		for _, src := range held {
			src.memory.Release(size)
		}
	}
	for _, src := range j.sources {
		// Alone in the summarize stage means in its lane, or it would hold up the other for minutes.
		if src == j.src || alone && src.stage == events.PrePass && j.src.stage == events.PrePass {
			if src.memory.Acquire(ctx, size) != nil {
				free()
				return nil, context.Cause(ctx)
			}
			held = append(held, src)
		}
	}
	return free, nil
}
