package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
)

// storeTimeout bounds one try at a write, and outlasts an election. A try ignores
// the job's context, so that stopping the worker does not lose finished work.
const storeTimeout = 20 * time.Second

// isTransport reports whether an error says nothing of the job, and will pass when the broker is back or repaired.
func isTransport(err error) bool {
	return queue.IsTransient(err) || errors.Is(err, queue.ErrNoStreams) || errors.Is(err, nats.ErrConnectionClosed)
}

// keepWriting retries a write until it succeeds, the worker stops, or givesUp says so. The
// lease is renewed meanwhile, so finished work is held here and is not done again elsewhere.
func (j *job) keepWriting(
	ctx context.Context, givesUp func(err error, waited time.Duration) bool, write func(context.Context) error,
) error {
	started := time.Now()
	return backoff.Retry(func() error {
		tryCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer cancel()
		err := write(tryCtx)
		if err == nil || errors.Is(err, errDuplicate) || errors.Is(err, nats.ErrConnectionClosed) ||
			givesUp(err, time.Since(started)) {
			return backoff.Permanent(err)
		}
		j.supervisor.checkSoon()
		if !j.retrying {
			j.retrying = true
			j.log.Warn("cannot write to the queue; holding the job and trying again", "error", err)
			j.config.Metrics.Retrying(ctx, j.src.lane, 1)
		}
		return err
	}, queue.Pauses(ctx, 100*time.Millisecond, 5*time.Second))
}

// givesUp lets transport errors retry without limit, and full storage for as long as room may still come in time.
func (j *job) givesUp(err error, waited time.Duration) bool {
	if errors.Is(err, queue.ErrFull) {
		return waited >= j.config.StoragePatience || j.deadlinePassed()
	}
	return !isTransport(err)
}

// answer stores the result. If that proves impossible, it stores a small failure that names the
// cause. It gives up on neither: handing the job back would only have its summary bought again.
func (j *job) answer(ctx context.Context, result *events.Result) error {
	started := time.Now()
	never := func(error, time.Duration) bool { return false }
	return j.keepWriting(ctx, never, func(ctx context.Context) error {
		err := j.putResult(ctx, result)
		if err == nil || errors.Is(err, errDuplicate) || !j.givesUp(err, time.Since(started)) {
			return err
		}
		return j.putResult(ctx, failedInsteadOf(result, failureOf(err, "the result could not be stored")))
	})
}

// failedInsteadOf returns a failure that still reports what the result cost.
func failedInsteadOf(result *events.Result, failure *events.Failure) *events.Result {
	failed := failedResult(failure)
	failed.LLMCalls = result.LLMCalls
	failed.LLMInputTokens = result.LLMInputTokens
	failed.LLMOutputTokens = result.LLMOutputTokens
	return failed
}

func failedResult(failure *events.Failure) *events.Result {
	return events.NewResult().Explain(events.Failed, failure)
}

// failureOf turns an error of the queue into a reason for the sender.
func failureOf(err error, what string) *events.Failure {
	code := events.QueueError
	if errors.Is(err, queue.ErrFull) {
		code = events.StorageFull
	}
	return events.AsFailure(fmt.Errorf("%s: %w", what, err), code)
}

func (j *job) putResult(ctx context.Context, result *events.Result) error {
	result.InputDigest = j.stamp.InputHash
	result.Attempt = j.stamp.Attempt
	result.TraceID = j.traceID()

	ctx, span := tracing.Publish.Start(ctx, j.config.Tracer, j.id.ResultSubject())
	defer span.End()
	stored, err := j.store.PutResult(ctx, j.event, result)
	if err != nil {
		tracing.MarkError(span, "queue_error")
		return err
	}
	tracing.RecordResult(j.span, result)
	if !stored {
		return errDuplicate
	}
	j.config.Metrics.Answered(ctx, j.src.lane, j.id.Tenant, result)
	j.log.Info("job done",
		"status", result.Status, "reason", events.CodeOf(result.Reason), "attempt", result.Attempt,
		"tokens_before", result.TokensBefore, "tokens_after", result.TokensAfter,
		"llm_calls", result.LLMCalls, "llm_error", result.LLMError)
	return nil
}

// deadLetter keeps the event for an operator, and answers the sender even if there is no room for that.
func (j *job) deadLetter(ctx context.Context, failure *events.Failure) error {
	j.log.Error("the event was dead-lettered", "reason", failure.Code)
	j.config.Metrics.DeadLettered(ctx, j.src.lane)
	err := j.keepWriting(ctx, j.givesUp, func(ctx context.Context) error {
		return j.store.DeadLetters().Put(ctx, j.event, j.src.lane, j.stamp, failure)
	})
	if outcomeOf(err) != answered {
		return err
	}
	if err != nil {
		j.log.Error("the dead letter could not be stored, so the event is not kept", "error", err)
	}
	return j.answer(ctx, failedResult(failure))
}
