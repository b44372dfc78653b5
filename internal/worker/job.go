package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/transcript"
)

// job is one delivery of an event.
type job struct {
	config *Config
	store  *queue.Store

	id    events.Job
	src   *source
	msg   jetstream.Msg
	event *queue.Message
	// stamp comes from the headers until the event is decoded.
	stamp      queue.Stamp
	deliveries int
	// crashes is the event's crash count before this delivery.
	crashes int
	// crashCounted is true once the stored count includes this delivery, in case the worker dies.
	crashCounted bool
	// freeMemory gives back the job's share of memory. It is nil until the job is admitted.
	freeMemory func()

	span trace.Span
	log  *slog.Logger
}

// errDuplicate means that a stored result already answers this event.
var errDuplicate = errors.New("the job already has its result")

// serve takes one delivery from its arrival to its acknowledgement.
func (w *Worker) serve(ctx context.Context, src *source, msg jetstream.Msg) {
	j := w.newJob(src, msg)
	ctx = j.startSpan(ctx)
	defer j.span.End()

	w.config.Metrics.Delivered(ctx, src.stage, src.lane, j.deliveries, time.Since(j.event.Time))
	src.load.add(1)
	defer src.load.add(-1)

	stopHeartbeat := j.heartbeat()
	result, err := j.run(ctx)
	ended := j.finish(ctx, result, err)
	if j.freeMemory != nil {
		j.freeMemory()
	}
	stopHeartbeat()
	j.acknowledge(ctx, ended)
}

func (w *Worker) newJob(src *source, msg jetstream.Msg) *job {
	id := events.JobOf(msg.Subject())
	j := &job{
		config: &w.config,
		store:  w.store,
		id:     id,
		src:    src,
		msg:    msg,
		event:  &queue.Message{Subject: msg.Subject(), Header: msg.Headers(), Data: msg.Data()},
		stamp:  queue.StampOf(msg.Headers()),
		log:    w.config.Log.With("tenant", id.Tenant, "job", id.ID, "lane", src.lane, "stage", src.stage.Name()),
	}
	if meta, err := msg.Metadata(); err == nil {
		j.event.Sequence = meta.Sequence.Stream
		j.event.Time = meta.Timestamp
		j.deliveries = int(meta.NumDelivered)
	}
	return j
}

// startSpan continues the sender's trace, and adds the trace's id to the job's log.
func (j *job) startSpan(ctx context.Context) context.Context {
	ctx = tracing.Extract(ctx, j.event.Header)
	ctx, j.span = tracing.Process.Start(ctx, j.config.Tracer, j.event.Subject,
		tracing.Lane.String(string(j.src.lane)),
		tracing.Stage.String(j.src.stage.Name()),
		tracing.Deliveries.Int(j.deliveries),
	)
	if id := j.traceID(); id != "" {
		j.log = j.log.With("trace_id", id)
	}
	return ctx
}

func (j *job) traceID() string {
	if id := j.span.SpanContext(); id.HasTraceID() {
		return id.TraceID().String()
	}
	return ""
}

// run returns the job's result. Otherwise its error decides what happens; see [job.finish].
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
	stored, err := j.store.StoredResult(ctx, j.id)
	if err != nil {
		return nil, err
	}
	// A repeat whose headers carry its stamp can be dropped without decoding it.
	if stored != nil && j.stamp.InputHash != "" && stored.IsFinalFor(j.stamp) {
		return nil, errDuplicate
	}
	arrived := time.Now()
	j.freeMemory, err = j.admit(ctx)
	if err != nil {
		return nil, err
	}
	if time.Since(arrived) > time.Second { // another worker may have answered meanwhile
		stored, err = j.store.StoredResult(ctx, j.id)
		if err != nil {
			return nil, err
		}
	}

	request, err := j.decode(ctx)
	switch {
	case stored != nil && stored.IsFinalFor(j.stamp):
		return nil, errDuplicate
	case err != nil:
		return nil, err
	}
	result, err := pipeline.Compact(ctx, request, pipeline.Config{
		Summarizer: j.config.Summarizer, HandOver: j.handsOver(), Tracer: j.config.Tracer, Log: j.log,
	})
	if err == nil && request.Options.Archive && result.Transcript != nil && result.TokensAfter < result.TokensBefore {
		err = j.archive(ctx, transcript.Format(result.Format), request.Transcript, result.Transcript)
	}
	return result, err
}

// archive stores what the compaction removed. It runs before the result is stored,
// so that no stub refers to text that the archive lacks.
func (j *job) archive(ctx context.Context, format transcript.Format, input, output []byte) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*storeTimeout)
	defer cancel()
	ctx, span := j.config.Tracer.Start(ctx, "archive")
	defer span.End()
	err := archive.Save(ctx, j.store.Archive(j.id.Tenant), format, input, output)
	if err != nil {
		tracing.MarkError(span, "queue_error")
	}
	return err
}

func (j *job) decode(ctx context.Context) (*events.Request, error) {
	body, err := j.store.Unpack(ctx, j.event)
	if err != nil {
		return nil, err
	}
	request, err := queue.CodecOf(j.event.Header).DecodeRequest(body)
	if err != nil {
		return nil, err
	}
	// A redrive raises the attempt in the header alone.
	request.Attempt = max(request.Attempt, j.stamp.Attempt)
	j.stamp = queue.Stamp{InputHash: request.InputHash(), Attempt: request.Attempt}
	j.span.SetAttributes(tracing.OfRequest(request)...)
	return request, request.Validate()
}

// handsOver reports whether a job that needs a summary goes on to the next
// stage. A worker that serves that stage with no summarizer can answer at once.
func (j *job) handsOver() bool {
	return j.src.stage == events.PrePass &&
		(j.config.Summarizer != nil || !slices.Contains(j.config.Stages, events.Summarize))
}
