package worker

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestWhichJobWaitsForMemory(t *testing.T) {
	// With a limit of 400, each source has 100 for jobs of up to 25, and larger jobs share 800.
	const live, batch, liveSummary, batchSummary = 0, 1, 2, 3
	type need struct {
		source int
		bytes  int64
		alone  bool
	}
	small := need{live, 25, false}
	for name, c := range map[string]struct {
		earlier []need
		next    need
		waits   bool
	}{
		"small jobs, up to their share":  {[]need{small, small, small}, small, false},
		"small jobs, past their share":   {[]need{small, small, small, small}, small, true},
		"another lane has its own share": {[]need{small, small, small, small}, need{batch, 25, false}, false},
		"a small job behind large ones":  {[]need{{live, 700, false}, {live, 700, false}}, small, false},
		"large jobs share one pool":      {[]need{{batch, 700, false}}, need{live, 200, false}, true},
		"a job above the whole pool":     {nil, need{live, 5000, false}, false},
		"summaries take half of it": {[]need{{liveSummary, 300, false}}, need{batchSummary, 200, false},
			true},
		"and leave the pre-pass the rest": {[]need{{liveSummary, 300, false}, {liveSummary, 300, false}},
			need{live, 400, false}, false},
		"alone in the pre-pass is both lanes": {[]need{{batch, 10, true}}, small, true},
		"alone in summarize is only one lane": {[]need{{batchSummary, 10, true}}, need{liveSummary, 25, false}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			sources := []*source{
				{stage: events.PrePass}, {stage: events.PrePass}, {stage: events.Summarize}, {stage: events.Summarize},
			}
			m := newMemory(sources, 400)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			start := func(n need) <-chan struct{} {
				admitted := make(chan struct{}, 1)
				go func() {
					if _, err := m.reserve(ctx, sources[n.source], n.bytes, n.alone); err == nil {
						admitted <- struct{}{}
					}
				}()
				synctest.Wait()
				return admitted
			}
			for _, n := range c.earlier {
				start(n)
			}
			Equal(t, name, len(start(c.next)) == 0, c.waits)
		})
	}
}

func TestALargePrePassJobGivesUpItsSlotWhileASummaryHoldsTheMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sources := []*source{{stage: events.PrePass}, {stage: events.Summarize}}
		m := newMemory(sources, 400)
		_, err := m.reserve(t.Context(), sources[1], 800, false)
		Must(t, err)
		_, err = m.reserve(t.Context(), sources[0], 300, false)
		Equal(t, "error", err, errMustWait)
	})
}
