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
)

// job is one delivery of an event.
type job struct {
	*Worker
	id    events.Job
	src   *source
	msg   jetstream.Msg
	event *queue.Message
	// stamp comes from the headers until the event is decoded.
	stamp      queue.Stamp
	deliveries int
	// crashes is the event's count before this delivery, and counted says that it was raised for it.
	crashes int
	counted bool
	// free gives back the job's share of memory.
	free func()
	span trace.Span
	log  *slog.Logger
}

// errSettled means that a stored result already answers this event.
var errSettled = errors.New("the job already has its result")

func (w *Worker) serve(ctx context.Context, src *source, msg jetstream.Msg) {
	j := &job{
		Worker: w, id: events.JobOf(msg.Subject()), src: src, msg: msg, stamp: queue.StampOf(msg.Headers()),
		event: &queue.Message{Subject: msg.Subject(), Header: msg.Headers(), Data: msg.Data()},
	}
	if meta, err := msg.Metadata(); err == nil {
		j.event.Sequence, j.event.Time, j.deliveries = meta.Sequence.Stream, meta.Timestamp, int(meta.NumDelivered)
	}
	ctx, j.span = tracing.Process.Start(tracing.Extract(ctx, msg.Headers()), w.config.Tracer, msg.Subject(),
		tracing.Lane.String(string(src.lane)), tracing.Stage.String(src.stage.Name()), tracing.Deliveries.Int(j.deliveries))
	defer j.span.End()
	j.log = w.config.Log.With("tenant", j.id.Tenant, "job", j.id.ID, "lane", src.lane, "stage", src.stage.Name())
	if id := j.traceID(); id != "" {
		j.log = j.log.With("trace_id", id)
	}

	w.config.Metrics.Delivered(ctx, src.stage, src.lane, j.deliveries, time.Since(j.event.Time))
	src.load.add(1)
	defer src.load.add(-1)
	stop := j.heartbeat()
	result, err := j.run(ctx)
	fate := j.record(ctx, result, err)
	if j.free != nil {
		j.free()
	}
	stop()
	j.settle(ctx, fate)
}

func (j *job) traceID() string {
	if id := j.span.SpanContext(); id.HasTraceID() {
		return id.TraceID().String()
	}
	return ""
}

// run returns the job's result. Otherwise its error decides what happens; see [job.record].
func (j *job) run(ctx context.Context) (_ *events.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// The value could quote the transcript; its type and the stack cannot.
			j.log.Error("the job panicked", "type", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = events.Fail(events.InternalError, "the worker panicked on this job; report this as a bug, with the worker's log")
		}
	}()
	if err := j.id.Validate(); err != nil {
		return nil, events.AsFailure(err, events.InvalidEvent)
	}
	stored, err := j.store.StoredResult(ctx, j.id)
	if err != nil {
		return nil, err
	}
	// A repeat that says which attempt it is need not be decoded.
	if stored != nil && j.stamp.Digest != "" && stored.Settles(j.stamp) {
		return nil, errSettled
	}
	arrived := time.Now()
	if j.free, err = j.admit(ctx); err != nil {
		return nil, err
	}
	if time.Since(arrived) > time.Second { // another worker may have answered meanwhile
		if stored, err = j.store.StoredResult(ctx, j.id); err != nil {
			return nil, err
		}
	}

	request, err := j.decode(ctx)
	switch {
	case stored != nil && stored.Settles(j.stamp):
		return nil, errSettled
	case err != nil:
		return nil, err
	}
	result, err := pipeline.Compact(ctx, request, pipeline.Config{
		Summarizer: j.config.Summarizer, HandOver: j.handsOver(), Tracer: j.config.Tracer, Log: j.log,
	})
	if err == nil && request.Options.Archive && result.Transcript != nil && result.TokensAfter < result.TokensBefore {
		err = j.archive(ctx, request.Transcript, result.Transcript)
	}
	return result, err
}

// archive comes before the result, so that no stub promises what was not stored.
func (j *job) archive(ctx context.Context, input, output []byte) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*settleTimeout)
	defer cancel()
	ctx, span := j.config.Tracer.Start(ctx, "archive")
	defer span.End()
	err := archive.Save(ctx, j.store.Archive(j.id.Tenant), input, output)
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
	j.stamp = queue.Stamp{Digest: request.Digest(), Attempt: request.Attempt}
	j.span.SetAttributes(tracing.OfRequest(request)...)
	return request, request.Validate()
}

// handsOver reports whether a job that needs a summary goes on to the next
// stage. A worker that serves that stage with no summarizer can answer at once.
func (j *job) handsOver() bool {
	return j.src.stage == events.PrePass && (j.config.Summarizer != nil || !slices.Contains(j.config.Stages, events.Summarize))
}
