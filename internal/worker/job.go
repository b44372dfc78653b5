package worker

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
)

// job is one delivery of an event.
type job struct {
	*Worker

	id  events.Job
	src *source
	// msg is what was delivered: the event, or the timer of an overdue job.
	msg   jetstream.Msg
	event *queue.Message
	// overdue is true for a job that its timer has fetched from the summarize stream.
	overdue bool
	// stamp comes from the headers until the event is decoded, and deadline is zero until then.
	stamp      queue.Stamp
	deadline   time.Time
	deliveries int
	// crashes is the event's crash count before this delivery.
	crashes int
	// crashCounted is true once the stored count includes this delivery, in case the worker dies.
	crashCounted bool
	// retrying is true once a write has failed and the job counts in the metric of that name.
	retrying bool
	// heldMemory gives back the job's share of memory. It is nil while the job has none.
	heldMemory func()

	span trace.Span
	log  *slog.Logger
}

// serveEvent takes one delivery of an event from its arrival to its acknowledgement.
func (w *Worker) serveEvent(ctx context.Context, src *source, msg jetstream.Msg) {
	j := w.newJob(src, msg, &queue.Message{Subject: msg.Subject(), Header: msg.Headers(), Data: msg.Data()})
	if meta, err := msg.Metadata(); err == nil {
		j.event.Sequence = meta.Sequence.Stream
		j.event.Time = meta.Timestamp
		j.deliveries = int(meta.NumDelivered)
	}
	w.config.Metrics.Delivered(ctx, src.stage, src.lane, j.deliveries, time.Since(j.event.Time))
	j.serve(ctx)
}

func (w *Worker) newJob(src *source, msg jetstream.Msg, event *queue.Message) *job {
	id := events.JobOf(event.Subject)
	log := w.config.Log.With("tenant", id.Tenant, "job", id.ID, "lane", src.lane, "stage", src.stage.Name())
	return &job{Worker: w, id: id, src: src, msg: msg, event: event, stamp: queue.StampOf(event.Header), log: log}
}

func (j *job) serve(ctx context.Context) {
	ctx = j.startSpan(ctx)
	defer j.span.End()
	j.src.load.add(1)
	defer j.src.load.add(-1)
	consumerCreated := j.consumerCreated(ctx)

	stopHeartbeat := j.heartbeat(ctx)
	result, err := j.run(ctx)
	ended := j.finish(ctx, result, err)
	j.releaseMemory()
	stopHeartbeat()
	if j.retrying {
		j.config.Metrics.Retrying(ctx, j.src.lane, -1)
	}
	j.span.SetAttributes(tracing.Outcome.String(string(ended)))
	// An ack names its message by number, and in a recreated stream that number is another job's.
	if j.consumerCreated(ctx).Equal(consumerCreated) {
		j.acknowledge(ctx, ended)
	}
}

// consumerCreated identifies the consumer that delivered the job. After trouble with
// the queue it asks the server, since another worker may have been first to repair it.
func (j *job) consumerCreated(ctx context.Context) time.Time {
	consumer := j.store.Consumer(j.src.stage, j.src.lane)
	if j.overdue {
		consumer = j.store.DeadlineConsumer()
	}
	if j.retrying {
		if created, err := j.store.CreatedAt(ctx, consumer); err == nil {
			return created
		}
	}
	return consumer.CachedInfo().Created
}

func (j *job) isRedelivery() bool { return j.deliveries > 1 }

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
