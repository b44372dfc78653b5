package queue

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

// Status is the state of the whole queue.
type Status struct {
	Queues      []Depth `json:"queues"`
	Results     uint64  `json:"results"`
	DeadLetters uint64  `json:"dead_letters"`
	// Bytes is the size of one replica of all streams.
	Bytes uint64 `json:"bytes"`
}

// Depth is the state of one stage of one lane.
type Depth struct {
	Stage    string      `json:"stage"`
	Lane     events.Lane `json:"lane"`
	Backlog  uint64      `json:"backlog"`
	InFlight int         `json:"in_flight"`
	// FreeSlots counts the workers' slots that are waiting for a job.
	FreeSlots int `json:"free_slots"`
}

// Status reads the state of every stream.
func (s *Store) Status(ctx context.Context) (Status, error) {
	var status Status
	for _, stream := range (Settings{}).withDefaults().streams() {
		var info jetstream.StreamInfo
		if err := s.api(ctx, "STREAM.INFO", stream.Subjects[0], struct{}{}, &info); err != nil {
			return status, err
		}
		status.Bytes += info.State.Bytes
		switch stream.Name {
		case resultStream:
			status.Results = info.State.Msgs
		case deadStream:
			status.DeadLetters = info.State.Msgs
		}
	}
	var err error
	status.Queues, err = s.Depths(ctx)
	return status, err
}

// Depths reads the state of each stage and lane.
func (s *Store) Depths(ctx context.Context) (depths []Depth, err error) {
	for _, stage := range events.Stages() {
		for _, lane := range events.Lanes() {
			consumer, err := s.conn.js.Consumer(ctx, streamOf(anyJob.WorkSubject(stage, lane)), consumerName)
			if err != nil {
				return nil, err
			}
			info := consumer.CachedInfo()
			depths = append(depths, Depth{
				Stage:     stage.Name(),
				Lane:      lane,
				Backlog:   info.NumPending,
				InFlight:  info.NumAckPending,
				FreeSlots: info.NumWaiting,
			})
		}
	}
	return depths, nil
}
