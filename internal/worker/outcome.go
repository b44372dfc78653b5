package worker

import (
	"context"
	"errors"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/tracing"
)

// outcome is how a delivery ends. Its values appear in spans.
type outcome string

const (
	answered     outcome = "answered"
	handedOver   outcome = "handed_over"
	deadLettered outcome = "dead_lettered"
	duplicate    outcome = "duplicate"
	// staleTimer is a timer that no longer applies. The event that it found is left alone.
	staleTimer outcome = "stale_timer"
	// These give the event back to the queue.
	handedBack outcome = "handed_back"
	waiting    outcome = "waiting"
	retrying   outcome = "retrying"
	// missing is an event that the server did not find. It may have been purged. But a leader that lags, or cannot
	// read its store, says the same. So it is given back too: an ack would delete a job that is still there.
	missing outcome = "missing"
)

// finish stores what [job.run] returned, as a result or as a dead letter and a result.
// The event is acknowledged only after this.
func (j *job) finish(ctx context.Context, result *events.Result, runErr error) outcome {
	ended := outcomeOf(runErr)
	err := runErr
	switch {
	case runErr == nil:
		err = j.answer(ctx, result)
	case ended == answered:
		err = j.answer(ctx, failedResult(failureOf(runErr, "the job could not be run")))
	case ended == deadLettered:
		err = j.deadLetter(ctx, events.AsFailure(runErr, events.InternalError))
	}
	if err != nil {
		ended = outcomeOf(err)
	}
	if ended == missing {
		j.log.Warn("the job's event was not found, so its summary is dropped; unless it was purged, it will run again")
	}
	if ended == retrying {
		j.log.Warn("the queue failed; the job will run again", "error", err)
		tracing.MarkError(j.span, "queue_error")
		j.supervisor.checkSoon()
	}
	return ended
}

// outcomeOf says how a delivery ends after an error. Only a transport
// error has the job run again; any other that is not listed ends in a result.
func outcomeOf(err error) outcome {
	failure, failed := errors.AsType[*events.Failure](err)
	switch {
	case failed && (failure.Code == events.DeadLettered || failure.Code == events.InternalError):
		return deadLettered
	case errors.Is(err, errHandedOver):
		return handedOver
	case errors.Is(err, errDuplicate):
		return duplicate
	case errors.Is(err, errMissing):
		return missing
	case errors.Is(err, errNotOverdue):
		return staleTimer
	case errors.Is(err, errStopping), errors.Is(err, context.Canceled):
		return handedBack
	case errors.Is(err, errMustWait):
		return waiting
	case isTransport(err):
		return retrying
	}
	return answered
}

// acknowledge acks the delivery, or naks it if it must come again. If that
// message is lost, the lease runs out and the next delivery finds what was stored.
func (j *job) acknowledge(ctx context.Context, ended outcome) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	var err error
	switch ended {
	case handedBack:
		j.uncountCrash(ctx)
		err = j.msg.Nak()
	case waiting, retrying, missing:
		j.uncountCrash(ctx)
		err = j.msg.NakWithDelay(redeliveryDelay(j.deliveries, j.deadline))
	case staleTimer:
		err = j.msg.Ack()
	case answered, handedOver, deadLettered, duplicate:
		err = j.removeEvent(ctx, ended)
	}
	if err != nil {
		j.log.Warn("cannot acknowledge the job to the queue", "outcome", ended, "error", err)
	}
}

// removeEvent takes the event out of its stream, and then its chunks.
func (j *job) removeEvent(ctx context.Context, ended outcome) error {
	if j.overdue {
		return errors.Join(j.store.RemoveEvent(ctx, j.event), j.msg.Ack())
	}
	if isInline := len(j.event.Data) > 0; isInline {
		return j.msg.Ack() // nothing has to wait for the server's confirmation
	}
	if err := j.msg.DoubleAck(ctx); err != nil {
		return err
	}
	// The next stage needs the chunks, and releases them itself, unless it finished while this event still held them.
	if ended == handedOver && !errors.Is(j.checkUnanswered(ctx), errDuplicate) {
		return nil
	}
	return j.store.Release(ctx, j.event)
}

// uncountCrash takes this delivery out of the event's crash count, since the worker survived it.
func (j *job) uncountCrash(ctx context.Context) {
	if !j.crashCounted {
		return
	}
	if err := j.store.SetCrashes(ctx, j.event, j.crashes); err != nil {
		j.log.Warn("this hand-back will count as a crash", "error", err)
	}
}

// redeliveryDelay doubles with each delivery, from half a second up to half a minute. It ends at a deadline
// that is ahead.
func redeliveryDelay(deliveries int, deadline time.Time) time.Duration {
	delay := min(30*time.Second, 250*time.Millisecond<<min(deliveries, 8))
	if left := time.Until(deadline); left > 0 {
		return min(delay, left)
	}
	return delay
}
