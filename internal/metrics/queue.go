package metrics

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/compactd/compactd/internal/events"
)

// Queue is the state of the whole fleet's queue, as the gauges and publisher status show it.
type Queue struct {
	Queues      []Depth `json:"queues"`
	Results     uint64  `json:"results"`
	DeadLetters uint64  `json:"dead_letters"`
	// Bytes is the size of one replica of all streams.
	Bytes   uint64  `json:"bytes"`
	Storage []Usage `json:"storage"`
}

// Depth is the state of one stage of one lane.
type Depth struct {
	Stage string      `json:"stage"`
	Lane  events.Lane `json:"lane"`
	// Backlog counts the events that were never delivered, and those in Retrying.
	Backlog  uint64 `json:"backlog"`
	InFlight int    `json:"in_flight"`
	// FreeSlots counts the workers' slots that are waiting for a job.
	FreeSlots int `json:"free_slots"`
	// Retrying counts the events in flight that have been delivered more than once.
	Retrying int `json:"retrying"`
	// OldestSeconds is how long the oldest unanswered job has been in this stage, running or not.
	OldestSeconds float64 `json:"oldest_seconds"`
}

// Usage is how full one replica of a stream is.
type Usage struct {
	Stream   string `json:"stream"`
	Messages uint64 `json:"messages"`
	// Bytes and Limit count messages as they were published, before the server compresses them.
	Bytes uint64 `json:"bytes"`
	// Limit is 0 if there is none.
	Limit int64 `json:"limit"`
}

// WatchQueue calls read at each scrape, for at most a second, and reports what it returns.
func (r *Recorder) WatchQueue(read func(context.Context) (Queue, error)) error {
	if r == nil {
		return nil
	}
	var failed error
	gauge := func(name, unit, description string) metric.Float64ObservableGauge {
		g, err := r.meter.Float64ObservableGauge("compactd."+name,
			metric.WithUnit(unit), metric.WithDescription(description))
		failed = errors.Join(failed, err)
		return g
	}
	oldest := gauge("oldest_job.age", "s", "How long the oldest unanswered job has been in its stage.")
	used := gauge("storage.used", "By", "What one replica of a stream holds.")
	limit := gauge("storage.limit", "By", "What one replica of a stream may hold.")
	waiting, err := r.meter.Int64ObservableGauge("compactd.backlog",
		metric.WithDescription("Events that wait, in the whole fleet."))
	if err != nil || failed != nil {
		return errors.Join(err, failed)
	}
	_, err = r.meter.RegisterCallback(func(ctx context.Context, observer metric.Observer) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		// An error must not fail the scrape: the other metrics matter most when the server is down.
		queue, _ := read(ctx)
		for _, depth := range queue.Queues {
			where := labels("lane", string(depth.Lane), "stage", depth.Stage)
			observer.ObserveInt64(waiting, int64(depth.Backlog), where)
			observer.ObserveFloat64(oldest, depth.OldestSeconds, where)
		}
		for _, usage := range queue.Storage {
			observer.ObserveFloat64(used, float64(usage.Bytes), labels("stream", usage.Stream))
			if usage.Limit > 0 {
				observer.ObserveFloat64(limit, float64(usage.Limit), labels("stream", usage.Stream))
			}
		}
		return nil
	}, waiting, oldest, used, limit)
	return err
}
