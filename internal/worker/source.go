package worker

import (
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/compactd/compactd/internal/events"
)

// source is one stage of one lane. Each has its own slots, so that neither a
// stalled LLM nor a long batch can take what the others need.
type source struct {
	stage    events.Stage
	lane     events.Lane
	consumer jetstream.Consumer
	lease    time.Duration
	slots    int
	// memory counts the decoded bytes of running jobs, up to allowance.
	memory    *semaphore.Weighted
	allowance int64
	load      load
	// ahead is the live source that this batch source gives way to.
	ahead *source
	// stageSources are the sources of this stage, itself included. All list them in one order, so as not to deadlock.
	stageSources []*source
}

func (w *Worker) newSources() []*source {
	var sources []*source
	for _, stage := range events.Stages() {
		for _, lane := range events.Lanes() {
			if slices.Contains(w.config.Stages, stage) && slices.Contains(w.config.Lanes, lane) {
				consumer := w.store.Consumer(stage, lane)
				sources = append(sources, &source{
					stage:    stage,
					lane:     lane,
					consumer: consumer,
					lease:    consumer.CachedInfo().Config.AckWait,
					slots:    w.slots(stage, lane),
				})
			}
		}
	}
	shareMemory(sources, w.config.MaxBytes)
	for i, src := range sources {
		if i > 0 && sources[i-1].stage == src.stage {
			src.ahead = sources[i-1]
		}
	}
	return sources
}

// shareMemory gives each source an equal part of the bytes that may be in flight.
func shareMemory(sources []*source, maxBytes int64) {
	byStage := map[events.Stage][]*source{}
	for _, src := range sources {
		byStage[src.stage] = append(byStage[src.stage], src)
	}
	for _, src := range sources {
		src.allowance = maxBytes / int64(len(sources))
		src.memory = semaphore.NewWeighted(src.allowance)
		src.stageSources = byStage[src.stage]
	}
}

func (w *Worker) slots(stage events.Stage, lane events.Lane) int {
	bothLanes := slices.Contains(w.config.Lanes, events.Live) && slices.Contains(w.config.Lanes, events.Batch)
	switch {
	case stage == events.PrePass && lane == events.Batch && bothLanes:
		return max(1, w.config.Slots/2)
	case stage == events.PrePass:
		return w.config.Slots
	case !bothLanes:
		return w.config.LLMSlots
	case lane == events.Batch:
		return max(1, w.config.LLMSlots/2)
	}
	return max(1, w.config.LLMSlots-w.config.LLMSlots/2)
}
