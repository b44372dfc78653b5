package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/transcript"
)

// Ways in which a run ends with no result of its own.
var (
	errDuplicate  = errors.New("the job already has its result")
	errMissing    = errors.New("the job's event is not in its stream")
	errHandedOver = errors.New("the job went on to the summarize stage")
	errMustWait   = errors.New("there is no room for the job yet")
	errNotOverdue = errors.New("the queued attempt has a later deadline, or none")
)

// run returns the job's result. Otherwise its error decides what happens; see [outcomeOf].
func (j *job) run(ctx context.Context) (_ *events.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// The panic's value could quote the transcript, so only its type and the stack are logged.
			j.log.Error("the job panicked", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = events.Fail(events.InternalError,
				"the worker panicked on this job; report this as a bug, with the worker's log")
		}
	}()
	if err := j.id.Validate(); err != nil {
		return nil, events.AsFailure(err, events.InvalidEvent)
	}
	// A first delivery seldom has a result, and a needless pre-pass costs less than asking every time.
	if (j.isRedelivery() || j.overdue) && j.stamp.InputHash != "" {
		if err := j.checkUnanswered(ctx); err != nil {
			return nil, err
		}
	}
	// Only the pre-pass waits: a job that waited for its summary would hold a place that other tenants need.
	if j.src.lane == events.Batch && j.src.stage == events.PrePass && j.store.IsPaused(j.id.Tenant) {
		return nil, errMustWait
	}
	request, err := j.admit(ctx)
	if err != nil {
		return nil, err
	}
	if j.overdue && !j.deadlinePassed() {
		return nil, errNotOverdue
	}
	result, err := j.compact(ctx, request)
	if err != nil {
		return nil, err
	}
	result.SessionID = request.SessionID
	switch {
	case result.LLMCalls > 0 && j.isMissing(ctx):
		return nil, cmp.Or(j.checkUnanswered(ctx), errMissing)
	case j.waitsOutPause(result):
		return nil, errMustWait
	case request.Options.Archive && result.Transcript != nil && result.TokensAfter < result.TokensBefore:
		return j.archive(ctx, request.Transcript, result)
	case j.event.OmitsUnchanged() && bytes.Equal(result.Transcript, request.Transcript):
		result.Transcript = nil
	}
	return result, nil
}

// isMissing reports whether the event seems to have left the queue while the model worked.
// After a purge, its text must not come back.
func (j *job) isMissing(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // if the server cannot say, the result is stored
	defer cancel()
	queued, err := j.store.Latest(ctx, j.event.Subject)
	if err != nil {
		return errors.Is(err, queue.ErrNotFound)
	}
	return queued.Sequence != j.event.Sequence // the job's id has been used again
}

// waitsOutPause reports whether a batch job met a rate limit's pause and made no call.
// Answering it would drain a whole backlog into failures in the time of one pause.
func (j *job) waitsOutPause(result *events.Result) bool {
	return j.src.lane == events.Batch && result.LLMCalls == 0 && events.CodeOf(result.LLMError) == events.LLMRateLimited
}

// checkUnanswered fails with errDuplicate if a stored result is final for this attempt.
func (j *job) checkUnanswered(ctx context.Context) error {
	stored, err := j.store.StoredResult(ctx, j.id)
	if err == nil && stored != nil && stored.IsFinalFor(j.stamp) {
		return errDuplicate
	}
	return err
}

func (j *job) compact(ctx context.Context, request *events.Request) (*events.Result, error) {
	if j.src.stage == events.Summarize && !j.deadlinePassed() {
		// The next step costs money.
		if err := j.checkUnanswered(ctx); err != nil {
			return nil, err
		}
	}
	c := pipeline.Plan(ctx, request, pipeline.Config{
		Summarizer: j.config.Summarizer,
		HasModel:   j.handsOver() || request.Summary != "",
		Tracer:     j.config.Tracer,
		Log:        j.log,
	})
	var written pipeline.Summary
	switch {
	case !c.NeedsSummary(), ctx.Err() != nil:
	case request.Summary != "":
		written.Text, written.Failure = llm.Accept(llm.Output{Text: request.Summary})
	case j.deadlinePassed():
		written.Failure = events.Fail(events.DeadlinePassed, "the deadline has passed")
	case j.handsOver() && request.Options.UsesFleet():
		err := j.handOver(ctx)
		failure, cannotWait := errors.AsType[*events.Failure](err)
		if !cannotWait {
			return nil, err
		}
		written.Failure = failure
	default:
		written = c.Summarize(ctx)
	}
	return c.Apply(ctx, written)
}

// handsOver reports whether a job that needs a summary goes on to the next
// stage. A worker that serves that stage with no summarizer can answer at once.
func (j *job) handsOver() bool {
	return j.src.stage == events.PrePass &&
		(j.config.Summarizer != nil || !slices.Contains(j.config.Stages, events.Summarize))
}

// handOver returns errHandedOver on success. A failure means that the job must be answered without a summary.
func (j *job) handOver(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if err := j.checkUnanswered(ctx); err != nil {
		return err
	}
	ctx, span := tracing.Publish.Start(ctx, j.config.Tracer, j.id.WorkSubject(events.Summarize, j.src.lane))
	defer span.End()
	err := j.store.HandOver(ctx, j.event, j.src.lane, j.stamp)
	if err == nil {
		j.scheduleDeadline(ctx)
	}
	return afterHandOver(j.src.lane, err)
}

// afterHandOver decides what a hand-over's error means for the job. A live job never waits for room: it
// would hold its place in the request stream, and enough of those would shut out jobs that need no model.
func afterHandOver(lane events.Lane, err error) error {
	switch {
	case err == nil:
		return errHandedOver
	case errors.Is(err, queue.ErrOccupied), errors.Is(err, queue.ErrFull) && lane == events.Batch:
		return errMustWait
	case errors.Is(err, queue.ErrFull) && !errors.Is(err, queue.ErrStorageFull):
		return events.Fail(events.LLMUnavailable,
			"too many jobs are waiting for a summary; submit a higher attempt later, or add workers")
	case isTransport(err):
		return err
	}
	return failureOf(err, "the job could not be queued for a summary")
}

func (j *job) deadlinePassed() bool { return !j.deadline.IsZero() && !time.Now().Before(j.deadline) }

// archive stores what the compaction removed. It runs before the result is stored, so that no
// stub refers to text that the archive lacks. If it fails for good, so does the job.
func (j *job) archive(ctx context.Context, input []byte, result *events.Result) (*events.Result, error) {
	ctx, span := j.config.Tracer.Start(ctx, "archive")
	defer span.End()
	// A full archive frees room only as its pieces expire, so waiting for that would just hold the slot.
	givesUp := func(err error, _ time.Duration) bool { return !isTransport(err) }
	err := j.keepWriting(ctx, givesUp, func(ctx context.Context) error {
		format := transcript.Format(result.Format)
		return archive.Save(ctx, j.store.Archive(j.id.Tenant), format, input, result.Transcript)
	})
	if err == nil {
		return result, nil
	}
	tracing.MarkError(span, "queue_error")
	if outcomeOf(err) != answered {
		return nil, err
	}
	return failedInsteadOf(result, failureOf(err, "the input could not be archived")), nil
}
