package worker

import (
	"context"
	"errors"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
)

// outcome is how a delivery ends. Its values appear in spans.
type outcome string

const (
	answered     outcome = "answered"
	handedOver   outcome = "handed_over"
	deadLettered outcome = "dead_lettered"
	duplicate    outcome = "duplicate"
	// These give the event back to the queue.
	handedBack outcome = "handed_back"
	waiting    outcome = "waiting"
	retrying   outcome = "retrying"
)

// storeTimeout bounds the writes that end a job, and outlasts an election. They ignore
// the job's context, so that stopping the worker does not lose finished work.
const storeTimeout = 20 * time.Second

// finish stores what [job.run] returned: as a result, as a hand-over, or as a dead letter
// and a result. The event is acknowledged only after this.
func (j *job) finish(ctx context.Context, result *events.Result, runErr error) outcome {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	intended, err := j.write(ctx, result, runErr)
	ended := outcomeOf(intended, err)
	if ended == retrying {
		j.log.Warn("the queue failed; the job will run again", "error", err)
		tracing.MarkError(j.span, "queue_error")
	}
	return ended
}

// write makes the writes that a run calls for. The outcome that it returns holds only if the error is nil.
func (j *job) write(ctx context.Context, result *events.Result, runErr error) (outcome, error) {
	failure, failed := errors.AsType[*events.Failure](runErr)
	switch {
	case runErr == nil:
		return answered, j.answer(ctx, result)
	case failed && (failure.Code == events.DeadLettered || failure.Code == events.InternalError):
		return deadLettered, j.deadLetter(ctx, failure)
	case failed:
		return answered, j.fail(ctx, failure)
	case errors.Is(runErr, pipeline.ErrNeedsSummary):
		return handedOver, j.handOver(ctx)
	}
	return answered, runErr
}

// outcomeOf says how a delivery ends, given what it tried to do and the error that it met.
func outcomeOf(intended outcome, err error) outcome {
	switch {
	case err == nil:
		return intended
	case errors.Is(err, errDuplicate):
		return duplicate
	case errors.Is(err, errStopping), errors.Is(err, context.Canceled):
		return handedBack
	case intended == handedOver && (errors.Is(err, queue.ErrFull) || errors.Is(err, queue.ErrOccupied)):
		return waiting
	}
	return retrying
}

// deadLetter keeps the event for an operator, and then tells the sender that its job failed.
func (j *job) deadLetter(ctx context.Context, failure *events.Failure) error {
	j.log.Error("the event was dead-lettered", "reason", failure.Code)
	j.config.Metrics.DeadLettered(ctx, j.src.lane)
	if err := j.store.PutDeadLetter(ctx, j.event, j.src.lane, j.stamp, failure); err != nil {
		return err
	}
	return j.fail(ctx, failure)
}

func (j *job) fail(ctx context.Context, failure *events.Failure) error {
	return j.answer(ctx, events.NewResult().Explain(events.Failed, failure))
}

func (j *job) answer(ctx context.Context, result *events.Result) error {
	result.InputDigest = j.stamp.InputHash
	result.Attempt = j.stamp.Attempt
	result.TraceID = j.traceID()
	tracing.RecordResult(j.span, result)

	ctx, span := tracing.Publish.Start(ctx, j.config.Tracer, j.id.ResultSubject())
	defer span.End()
	stored, err := j.store.PutResult(ctx, j.event, result)
	switch {
	case err != nil:
		tracing.MarkError(span, "queue_error")
		return err
	case !stored:
		return errDuplicate
	}
	j.config.Metrics.Answered(ctx, j.src.lane, result)
	j.log.Info("job done",
		"status", result.Status, "reason", events.CodeOf(result.Reason), "attempt", result.Attempt,
		"tokens_before", result.TokensBefore, "tokens_after", result.TokensAfter,
		"llm_calls", result.LLMCalls, "llm_error", result.LLMError)
	return nil
}

func (j *job) handOver(ctx context.Context) error {
	ctx, span := tracing.Publish.Start(ctx, j.config.Tracer, j.id.WorkSubject(events.Summarize, j.src.lane))
	defer span.End()
	return j.store.HandOver(ctx, j.event, j.src.lane, j.stamp)
}

// acknowledge acks the event, or naks it if it must be delivered again. If that
// message is lost, the lease runs out and the next delivery finds what was stored.
func (j *job) acknowledge(ctx context.Context, ended outcome) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	j.span.SetAttributes(tracing.Outcome.String(string(ended)))

	var err error
	switch ended {
	case handedBack:
		j.uncountCrash(ctx)
		err = j.msg.Nak()
	case waiting, retrying:
		j.uncountCrash(ctx)
		err = j.msg.NakWithDelay(redeliveryDelay(j.deliveries))
	case answered, handedOver, deadLettered, duplicate:
		err = j.msg.DoubleAck(ctx)
		if err == nil {
			err = j.store.Release(ctx, j.event)
		}
	}
	if err != nil {
		j.log.Warn("cannot acknowledge the job to the queue", "outcome", ended, "error", err)
	}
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

// redeliveryDelay doubles with each delivery, from half a second up to half a minute.
func redeliveryDelay(deliveries int) time.Duration {
	return min(30*time.Second, 250*time.Millisecond<<min(deliveries, 8))
}
