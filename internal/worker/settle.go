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

// fate is how a delivery ends.
type fate string

const (
	answered   fate = "answered"
	handedOver fate = "handed_over"
	buried     fate = "dead_lettered"
	duplicate  fate = "duplicate"
	// These give the event back to the queue.
	handedBack fate = "handed_back"
	waiting    fate = "waiting"
	retrying   fate = "retrying"
)

// settleTimeout outlasts an election. It does not depend on the job's context: a stop must not lose finished work.
const settleTimeout = 20 * time.Second

// record stores what came of a job, and returns its fate. The event is acked only after this.
func (j *job) record(ctx context.Context, result *events.Result, err error) fate {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	outcome := answered
	if failure, ok := errors.AsType[*events.Failure](err); ok {
		result, err = events.NewResult().Explain(events.Failed, failure), nil
		if failure.Code == events.DeadLettered || failure.Code == events.InternalError {
			j.log.Error("the event was dead-lettered", "reason", failure.Code)
			j.config.Metrics.Buried(ctx, j.src.lane)
			outcome, err = buried, j.store.Bury(ctx, j.event, j.src.lane, j.stamp, failure)
		}
	}

	switch {
	case err == nil:
		err = j.answer(ctx, result)
	case errors.Is(err, pipeline.ErrNeedsSummary):
		outcome, err = handedOver, j.handOver(ctx)
	}
	switch {
	case err == nil:
		return outcome
	case errors.Is(err, errSettled):
		return duplicate
	case errors.Is(err, errStopping), errors.Is(err, context.Canceled):
		return handedBack
	case outcome == handedOver && (errors.Is(err, queue.ErrFull) || errors.Is(err, queue.ErrOccupied)):
		return waiting
	}
	j.log.Warn("the queue failed; the job will run again", "error", err)
	tracing.MarkError(j.span, "queue_error")
	return retrying
}

func (j *job) answer(ctx context.Context, result *events.Result) error {
	result.InputDigest, result.Attempt, result.TraceID = j.stamp.Digest, j.stamp.Attempt, j.traceID()
	tracing.RecordResult(j.span, result)

	ctx, span := tracing.Publish.Start(ctx, j.config.Tracer, j.id.ResultSubject())
	defer span.End()
	stored, err := j.store.PutResult(ctx, j.event, result)
	switch {
	case err != nil:
		tracing.MarkError(span, "queue_error")
		return err
	case !stored:
		return errSettled
	}
	j.config.Metrics.Answered(ctx, j.src.lane, result)
	j.log.Info("job done", "status", result.Status, "reason", events.CodeOf(result.Reason), "attempt", result.Attempt,
		"tokens_before", result.TokensBefore, "tokens_after", result.TokensAfter, "llm_calls", result.LLMCalls, "llm_error", result.LLMError)
	return nil
}

func (j *job) handOver(ctx context.Context) error {
	ctx, span := tracing.Publish.Start(ctx, j.config.Tracer, j.id.WorkSubject(events.Summarize, j.src.lane))
	defer span.End()
	return j.store.HandOver(ctx, j.event, j.src.lane, j.stamp)
}

// settle tells the queue the job's fate. If that is lost, the lease runs out and the next delivery finds what was recorded.
func (j *job) settle(ctx context.Context, outcome fate) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	j.span.SetAttributes(tracing.Outcome.String(string(outcome)))

	var err error
	if j.counted && (outcome == handedBack || outcome == waiting || outcome == retrying) {
		if err := j.store.SetCrashes(ctx, j.event, j.crashes); err != nil {
			j.log.Warn("this hand-back will count as a crash", "error", err)
		}
	}
	switch outcome {
	case handedBack:
		err = j.msg.Nak()
	case waiting, retrying:
		const longestDelay = 30 * time.Second
		err = j.msg.NakWithDelay(min(longestDelay, 250*time.Millisecond<<min(j.deliveries, 8)))
	case answered, handedOver, buried, duplicate:
		if err = j.msg.DoubleAck(ctx); err == nil {
			err = j.store.Release(ctx, j.event)
		}
	}
	if err != nil {
		j.log.Warn("cannot settle the job with the queue", "outcome", outcome, "error", err)
	}
}
