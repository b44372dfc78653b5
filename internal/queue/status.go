package queue

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/metrics"
)

// Status reads the state of every stream.
func (s *Store) Status(ctx context.Context) (metrics.Queue, error) {
	var status metrics.Queue
	streams := map[string]*jetstream.StreamInfo{}
	for _, stream := range (Settings{}).withDefaults().streams() {
		info := &jetstream.StreamInfo{}
		if err := s.api(ctx, "STREAM.INFO", stream.Subjects[0], struct{}{}, info); err != nil {
			return status, err
		}
		streams[stream.Name] = info
		addUsage(&status, info)
	}
	if !s.noDeadlines.Load() {
		// The timers' stream need not exist.
		if info, err := s.conn.streamInfo(ctx, deadlineStream); err == nil {
			addUsage(&status, info)
		}
	}
	status.Results = streams[resultStream].State.Msgs
	status.DeadLetters = streams[deadStream].State.Msgs
	for _, stage := range events.Stages() {
		for _, lane := range events.Lanes() {
			depth, err := s.depth(ctx, stage, lane, streams[streamOf(anyJob.WorkSubject(stage, lane))])
			if err != nil {
				return status, err
			}
			status.Queues = append(status.Queues, depth)
		}
	}
	return status, nil
}

func addUsage(s *metrics.Queue, stream *jetstream.StreamInfo) {
	s.Bytes += stream.State.Bytes
	s.Storage = append(s.Storage, metrics.Usage{
		Stream: stream.Config.Name, Messages: stream.State.Msgs,
		Bytes: stream.State.Bytes, Limit: max(0, stream.Config.MaxBytes),
	})
}

func (s *Store) depth(
	ctx context.Context, stage events.Stage, lane events.Lane, stream *jetstream.StreamInfo,
) (metrics.Depth, error) {
	depth := metrics.Depth{Stage: stage.Name(), Lane: lane, Backlog: stream.State.Msgs}
	if stream.State.Msgs > 0 {
		// Both times are the server's, so this machine's clock does not matter.
		depth.OldestSeconds = max(0, stream.TimeStamp.Sub(stream.State.FirstTime).Seconds())
	}
	consumer, err := s.conn.js.Consumer(ctx, stream.Config.Name, consumerName)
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
