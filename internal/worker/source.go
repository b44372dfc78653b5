package worker

import (
	"slices"

	"github.com/compactd/compactd/internal/events"
)

// source is one stage of one lane. Each has its own slots, so that neither a
// stalled LLM nor a long batch can take what the others need.
type source struct {
	stage events.Stage
	lane  events.Lane
	slots int
	load  load
	// ahead is the live source that this batch source gives way to.
	ahead *source
}

func (w *Worker) newSources() []*source {
	var sources []*source
	for _, stage := range events.Stages() {
		var ahead *source
		for _, lane := range events.Lanes() {
			if slices.Contains(w.config.Stages, stage) && slices.Contains(w.config.Lanes, lane) {
				ahead = &source{stage: stage, lane: lane, slots: w.slots(stage, lane), ahead: ahead}
				sources = append(sources, ahead)
			}
		}
	}
	return sources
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
