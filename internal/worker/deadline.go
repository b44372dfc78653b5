package worker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
)

// A job may wait in the summarize stream far past its deadline. So its hand-over also stores a timer, which
// any worker can take when it is due, and which survives the worker that set it. That worker answers the
// job without a model, and takes it out of the stream.

const (
	// timerGrace lets a worker that is already summarizing the job answer first, with what that has cost.
	timerGrace = 300 * time.Millisecond
	// maxTimerDeliveries stops a timer whose job kills workers. The job itself is still in its stream.
	maxTimerDeliveries = 10
)

func (j *job) scheduleDeadline(ctx context.Context) {
	if j.deadline.IsZero() {
		return
	}
	if err := j.store.ScheduleDeadline(ctx, j.id, j.src.lane, j.deadline); err != nil {
		j.log.Warn("cannot set the job's timer, so it may be answered after its deadline", "error", err)
	}
}

// serveTimer puts a timer back until it is due, and then answers its job if that is still waiting.
func (w *Worker) serveTimer(ctx context.Context, timer jetstream.Msg) error {
	id, lane, deadline := queue.DeadlineOf(timer)
	meta, err := timer.Metadata()
	if wait := time.Until(deadline) + timerGrace; wait > 0 {
		return timer.NakWithDelay(wait)
	}
	if err != nil || w.timerSources[lane] == nil || meta.NumDelivered > maxTimerDeliveries {
		return timer.Ack()
	}
	event, err := w.store.Latest(ctx, id.WorkSubject(events.Summarize, lane))
	switch {
	case errors.Is(err, queue.ErrNotFound):
		return timer.Ack()
	case err != nil:
		return timer.NakWithDelay(time.Second)
	}
	j := w.newJob(w.timerSources[lane], timer, event)
	j.overdue = true
	j.serve(ctx)
	return nil
}

// newTimerSources gives overdue jobs memory of their own, since the flood that they escape may hold all the rest.
func (w *Worker) newTimerSources() map[events.Lane]*source {
	shared := newPool(w.config.MaxBytes / 4)
	sources := map[events.Lane]*source{}
	for _, lane := range events.Lanes() {
		sources[lane] = &source{stage: events.PrePass, lane: lane}
		w.memory.small[sources[lane]] = shared
	}
	return sources
}
