package metrics

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/compactd/compactd/internal/events"
)

// Queue is the state of the whole fleet's queue.
type Queue struct {
	Backlogs []Backlog
	Streams  []Stream
}

// Backlog is how many events wait in one stage of one lane.
type Backlog struct {
	// Stage is [events.Stage.Name].
	Stage  string
	Lane   events.Lane
	Events int64
	// OldestSeconds is how long the oldest unanswered job has been in the stage.
	OldestSeconds float64
}

// Stream is how full a stream is. Its limit is 0 if it has none.
type Stream struct {
	Name         string
	Bytes, Limit int64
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
		for _, backlog := range queue.Backlogs {
			where := labels("lane", string(backlog.Lane), "stage", backlog.Stage)
			observer.ObserveInt64(waiting, backlog.Events, where)
			observer.ObserveFloat64(oldest, backlog.OldestSeconds, where)
		}
		for _, stream := range queue.Streams {
			observer.ObserveFloat64(used, float64(stream.Bytes), labels("stream", stream.Name))
			if stream.Limit > 0 {
				observer.ObserveFloat64(limit, float64(stream.Limit), labels("stream", stream.Name))
			}
		}
		return nil
	}, waiting, oldest, used, limit)
	return err
}
