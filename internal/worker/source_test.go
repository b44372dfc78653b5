package worker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestHowSlotsAreSharedBetweenLanes(t *testing.T) {
	onlyBatch := []events.Lane{events.Batch}
	for name, c := range map[string]struct {
		config Config
		stage  events.Stage
		lane   events.Lane
		want   int
	}{
		"the live pre-pass has them all":  {Config{Slots: 8}, events.PrePass, events.Live, 8},
		"batch has half as many":          {Config{Slots: 8}, events.PrePass, events.Batch, 4},
		"but never none":                  {Config{Slots: 1}, events.PrePass, events.Batch, 1},
		"and all when it is alone":        {Config{Slots: 8, Lanes: onlyBatch}, events.PrePass, events.Batch, 8},
		"live summaries: the larger half": {Config{LLMSlots: 5}, events.Summarize, events.Live, 3},
		"batch summaries the smaller":     {Config{LLMSlots: 5}, events.Summarize, events.Batch, 2},
		"and all when they are alone":     {Config{LLMSlots: 5, Lanes: onlyBatch}, events.Summarize, events.Batch, 5},
	} {
		w := &Worker{config: c.config.withDefaults()}
		Equal(t, name, w.slots(c.stage, c.lane), c.want)
	}
}

func TestWhatMemoryAJobLeavesForOthers(t *testing.T) {
	// Four sources have 100 bytes each: live and batch pre-pass, then live and batch summarize.
	for name, c := range map[string]struct {
		source int
		size   int64
		alone  bool
		left   [4]int64
	}{
		"a job takes its size":                {0, 30, false, [4]int64{70, 100, 100, 100}},
		"a huge one takes its source's share": {1, 500, false, [4]int64{100, 0, 100, 100}},
		"alone in the pre-pass is both lanes": {1, 30, true, [4]int64{0, 0, 100, 100}},
		"alone in summarize is one lane":      {3, 30, true, [4]int64{100, 100, 100, 0}},
	} {
		sources := []*source{
			{stage: events.PrePass}, {stage: events.PrePass}, {stage: events.Summarize}, {stage: events.Summarize},
		}
		shareMemory(sources, 400)
		free, err := sources[c.source].reserve(t.Context(), c.size, c.alone)
		Must(t, err)
		Equal(t, name, memoryLeft(sources), c.left)
		free()
		Equal(t, name+", until it ends", memoryLeft(sources), [4]int64{100, 100, 100, 100})
	}
}

func memoryLeft(sources []*source) (left [4]int64) {
	for i, src := range sources {
		for src.memory.TryAcquire(1) {
			left[i]++
		}
		src.memory.Release(left[i])
	}
	return left
}

func TestABatchJobGivesWayToLiveJobsForABoundedTime(t *testing.T) {
	for name, c := range map[string]struct {
		stage   events.Stage
		running int
		want    time.Duration
	}{
		"an idle pre-pass":            {events.PrePass, 0, 0},
		"any live pre-pass job":       {events.PrePass, 1, 100 * time.Millisecond},
		"a live summary slot is free": {events.Summarize, 3, 0},
		"until a live summary ends":   {events.Summarize, 4, time.Second},
		"live summaries keep coming":  {events.Summarize, 5, 2 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			live := &source{stage: c.stage, slots: 4}
			live.load.add(c.running)
			oneEnds := time.AfterFunc(time.Second, func() { live.load.add(-1) })
			defer oneEnds.Stop()
			start := time.Now()
			(&source{stage: c.stage, ahead: live}).yield(t.Context())
			Equal(t, name, time.Since(start), c.want)
		})
	}
}

func TestAJobIsHandedOverUnlessThisWorkerKnowsThatNoSummaryWillCome(t *testing.T) {
	for name, c := range map[string]struct {
		config Config
		stage  events.Stage
		want   bool
	}{
		"it has a summarizer":        {Config{Summarizer: &llm.Client{}}, events.PrePass, true},
		"others serve that stage":    {Config{Stages: []events.Stage{events.PrePass}}, events.PrePass, true},
		"it serves it with no model": {Config{}, events.PrePass, false},
		"the job is there already":   {Config{Summarizer: &llm.Client{}}, events.Summarize, false},
	} {
		config := c.config.withDefaults()
		j := &job{config: &config, src: &source{stage: c.stage}}
		Equal(t, name, j.handsOver(), c.want)
	}
}
