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
		j := &job{Worker: &Worker{config: config}, src: &source{stage: c.stage}}
		Equal(t, name, j.handsOver(), c.want)
	}
}
