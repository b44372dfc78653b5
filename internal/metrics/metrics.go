// Package metrics defines a worker's metrics. No label holds a job or a session, and the
// tenants are bounded, so the number of series is too.
package metrics

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/compactd/compactd/internal/events"
)

// Recorder records what a worker does. A nil Recorder records nothing.
type Recorder struct {
	meter                                      metric.Meter
	jobs, tokens, redeliveries, deadLetters    metric.Int64Counter
	llmCalls, llmAvoided, llmTokens, llmErrors metric.Int64Counter
	queueWait, phases                          metric.Float64Histogram
	retrying                                   metric.Int64UpDownCounter

	mu      sync.Mutex
	tenants map[string]bool
}

const mostTenants = 500

// bounded calls a new tenant "other" once there are too many.
func (r *Recorder) bounded(tenant string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.tenants[tenant] && len(r.tenants) >= mostTenants {
		return "other"
	}
	r.tenants[tenant] = true
	return tenant
}

// New creates the instruments.
func New(ctx context.Context, meter metric.Meter) (*Recorder, error) {
	var failed error
	counter := func(name, description string) metric.Int64Counter {
		c, err := meter.Int64Counter("compactd."+name, metric.WithDescription(description))
		failed = errors.Join(failed, err)
		return c
	}
	seconds := func(name, description string) metric.Float64Histogram {
		// The buckets span a phase that takes under a millisecond and a batch job that waits an hour.
		h, err := meter.Float64Histogram("compactd."+name, metric.WithDescription(description), metric.WithUnit("s"),
			metric.WithExplicitBucketBoundaries(0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5, 15, 60, 180, 600, 3600))
		failed = errors.Join(failed, err)
		return h
	}
	retrying, err := meter.Int64UpDownCounter("compactd.jobs.retrying",
		metric.WithDescription("Jobs whose write to the queue failed and is being tried again."))
	failed = errors.Join(failed, err)
	r := &Recorder{
		tenants:      map[string]bool{},
		retrying:     retrying,
		meter:        meter,
		jobs:         counter("jobs", "Results stored."),
		tokens:       counter("tokens", "Estimated tokens of transcripts, in and out."),
		redeliveries: counter("redeliveries", "Deliveries of an event after its first."),
		deadLetters:  counter("dead_letters", "Events given up."),
		llmCalls:     counter("llm.calls", "Requests sent to the summarizer."),
		llmAvoided:   counter("llm.avoided", "Jobs that crossed their threshold and needed no summary."),
		llmTokens:    counter("llm.tokens", "The summarizer's tokens, in and out."),
		llmErrors:    counter("llm.errors", "Requests to the summarizer that failed."),
		queueWait:    seconds("queue.wait", "How long an event waited for its first delivery."),
		phases:       seconds("phase.duration", "How long a phase took."),
	}
	if failed != nil {
		return nil, failed
	}
	r.startAtZero(ctx)
	return r, nil
}

func labels(pairs ...string) metric.MeasurementOption {
	set := make([]attribute.KeyValue, 0, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		set = append(set, attribute.String(pairs[i], pairs[i+1]))
	}
	return metric.WithAttributes(set...)
}

// startAtZero makes the series exist, since Prometheus does not see a series' first value as an increase.
func (r *Recorder) startAtZero(ctx context.Context) {
	for _, l := range events.Lanes() {
		lane := string(l)
		for _, status := range []string{
			events.Unchanged, events.Pruned, events.Summarized, events.Digested, events.OverThreshold, events.Failed,
		} {
			r.jobs.Add(ctx, 0, labels("lane", lane, "status", status))
		}
		for _, stage := range events.Stages() {
			r.redeliveries.Add(ctx, 0, labels("lane", lane, "stage", stage.Name()))
		}
		r.deadLetters.Add(ctx, 0, labels("lane", lane))
		r.retrying.Add(ctx, 0, labels("lane", lane))
		r.llmAvoided.Add(ctx, 0, labels("lane", lane))
	}
	for _, code := range []events.Code{
		events.LLMUnavailable, events.LLMRateLimited, events.LLMBadOutput, events.LLMRefused,
		events.LLMQuota, events.LLMAuth, events.LLMRejected,
	} {
		r.llmErrors.Add(ctx, 0, labels("reason", string(code)))
	}
	r.llmCalls.Add(ctx, 0)
	r.llmTokens.Add(ctx, 0, labels("direction", "in"))
	r.llmTokens.Add(ctx, 0, labels("direction", "out"))
}

// Delivered records that an event reached the worker.
func (r *Recorder) Delivered(
	ctx context.Context, stage events.Stage, lane events.Lane, deliveries int, waited time.Duration,
) {
	if r == nil {
		return
	}
	where := labels("lane", string(lane), "stage", stage.Name())
	if deliveries > 1 {
		r.redeliveries.Add(ctx, 1, where)
	} else {
		r.queueWait.Record(ctx, max(0, waited.Seconds()), where)
	}
}

// Answered records a result that was stored.
func (r *Recorder) Answered(ctx context.Context, l events.Lane, tenant string, result *events.Result) {
	if r == nil {
		return
	}
	lane := string(l)
	r.jobs.Add(ctx, 1, labels("lane", lane, "status", result.Status))
	if result.Status != events.Failed {
		tenant = r.bounded(tenant)
		r.tokens.Add(ctx, int64(result.TokensBefore), labels("lane", lane, "tenant", tenant, "direction", "in"))
		r.tokens.Add(ctx, int64(result.TokensAfter), labels("lane", lane, "tenant", tenant, "direction", "out"))
	}
	if result.Status == events.Pruned && !result.LLMNeeded {
		r.llmAvoided.Add(ctx, 1, labels("lane", lane))
	}
	for _, phase := range result.Phases {
		r.phases.Record(ctx, phase.MS/1000, labels("phase", phase.Name))
	}
}

// DeadLettered records a dead letter.
func (r *Recorder) DeadLettered(ctx context.Context, lane events.Lane) {
	if r != nil {
		r.deadLetters.Add(ctx, 1, labels("lane", string(lane)))
	}
}

// Retrying records that a job began (1) or ceased (-1) to try a failed write again.
func (r *Recorder) Retrying(ctx context.Context, lane events.Lane, delta int) {
	if r != nil {
		r.retrying.Add(ctx, int64(delta), labels("lane", string(lane)))
	}
}

// Called records one request to the summarizer. Its code is empty if it succeeded.
func (r *Recorder) Called(ctx context.Context, inputTokens, outputTokens int, failure events.Code) {
	if r == nil {
		return
	}
	r.llmCalls.Add(ctx, 1)
	r.llmTokens.Add(ctx, int64(max(0, inputTokens)), labels("direction", "in"))
	r.llmTokens.Add(ctx, int64(max(0, outputTokens)), labels("direction", "out"))
	if failure != "" {
		r.llmErrors.Add(ctx, 1, labels("reason", string(failure)))
	}
}
