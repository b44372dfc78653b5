package queue

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/metrics"
)

// Status is the state of the whole queue.
type Status struct {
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

// Status reads the state of every stream.
func (m Monitor) Status(ctx context.Context) (Status, error) {
	var status Status
	streams := map[string]*jetstream.StreamInfo{}
	for _, stream := range (Settings{}).withDefaults().streams() {
		info := &jetstream.StreamInfo{}
		if err := m.store.api(ctx, "STREAM.INFO", stream.Subjects[0], struct{}{}, info); err != nil {
			return status, err
		}
		streams[stream.Name] = info
		status.add(info)
	}
	if !m.store.noDeadlines.Load() {
		// The timers' stream need not exist.
		if info, err := m.store.conn.streamInfo(ctx, deadlineStream); err == nil {
			status.add(info)
		}
	}
	status.Results = streams[resultStream].State.Msgs
	status.DeadLetters = streams[deadStream].State.Msgs
	for _, stage := range events.Stages() {
		for _, lane := range events.Lanes() {
			depth, err := m.depth(ctx, stage, lane, streams[streamOf(anyJob.WorkSubject(stage, lane))])
			if err != nil {
				return status, err
			}
			status.Queues = append(status.Queues, depth)
		}
	}
	return status, nil
}

func (s *Status) add(stream *jetstream.StreamInfo) {
	s.Bytes += stream.State.Bytes
	s.Storage = append(s.Storage, Usage{
		Stream: stream.Config.Name, Messages: stream.State.Msgs,
		Bytes: stream.State.Bytes, Limit: max(0, stream.Config.MaxBytes),
	})
}

func (m Monitor) depth(
	ctx context.Context, stage events.Stage, lane events.Lane, stream *jetstream.StreamInfo,
) (Depth, error) {
	depth := Depth{Stage: stage.Name(), Lane: lane, Backlog: stream.State.Msgs}
	if stream.State.Msgs > 0 {
		// Both times are the server's, so this machine's clock does not matter.
		depth.OldestSeconds = max(0, stream.TimeStamp.Sub(stream.State.FirstTime).Seconds())
	}
	consumer, err := m.store.conn.js.Consumer(ctx, stream.Config.Name, consumerName)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return depth, nil // every event waits, until a worker creates the consumer again
	}
	if err != nil {
		return depth, err
	}
	info := consumer.CachedInfo()
	// The server counts an event that was given back as in flight, although it waits.
	depth.Retrying = min(info.NumRedelivered, info.NumAckPending)
	depth.Backlog = info.NumPending + uint64(depth.Retrying)
	depth.InFlight = info.NumAckPending
	depth.FreeSlots = info.NumWaiting
	return depth, nil
}

// Depths reads the state of each stage and lane.
func (m Monitor) Depths(ctx context.Context) ([]Depth, error) {
	status, err := m.Status(ctx)
	return status.Queues, err
}

// Gauges is [Store.Status] for [metrics.Recorder.WatchQueue].
func (m Monitor) Gauges(ctx context.Context) (metrics.Queue, error) {
	status, err := m.Status(ctx)
	var gauges metrics.Queue
	for _, depth := range status.Queues {
		gauges.Backlogs = append(gauges.Backlogs, metrics.Backlog{
			Stage: depth.Stage, Lane: depth.Lane, Events: int64(depth.Backlog), OldestSeconds: depth.OldestSeconds,
		})
	}
	for _, usage := range status.Storage {
		gauges.Streams = append(gauges.Streams, metrics.Stream{
			Name: usage.Stream, Bytes: int64(usage.Bytes), Limit: usage.Limit,
		})
	}
	return gauges, err
}

// Monitor reads how the queue is doing.
type Monitor struct{ store *Store }

// Monitor returns the store's.
func (s *Store) Monitor() Monitor { return Monitor{s} }
