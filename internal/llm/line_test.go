package llm_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/summary"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

const sharedWindowIsFull = `{"error":{"code":500,"message":"Context size has been exceeded.","type":"server_error"}}`

func TestChunksThatCrowdAServerAreSentOneAtATime(t *testing.T) {
	t.Parallel()
	const chunksAtOnce = 4
	for name, c := range map[string]struct {
		crowded func(Asked) Answer
		timeout time.Duration
	}{
		"time-outs":            {func(a Asked) Answer { <-a.Gone; return Answer{} }, 6 * time.Second},
		"a full shared window": {func(Asked) Answer { return Answer{Status: 500, Body: sharedWindowIsFull} }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			allSent := make(chan struct{})
			company := make(chan struct{})
			var overlaps atomic.Int32
			standIn := NewLLM(t, func(a Asked) Answer {
				if a.N == chunksAtOnce {
					close(allSent)
				}
				if a.N <= chunksAtOnce {
					<-allSent
					return c.crowded(a)
				}
				// Two requests that are open together meet here. That none comes can only be seen by waiting.
				select {
				case company <- struct{}{}:
				case <-company:
					overlaps.Add(1)
				case <-time.After(50 * time.Millisecond):
				}
				return Answer{Text: Summary}
			})
			summarizer := rig.Summarizer(t, standIn, llm.Config{Window: 4000, Retries: 1, Timeout: c.timeout})
			got, err := summarizer.Summarize(rig.Context(t), summary.Request{Turns: turns(12), Budget: 300})
			Must(t, err)
			Equal(t, "summary", got.Text, Summary)
			Equal(t, "later requests that overlapped", overlaps.Load(), 0)
		})
	}
}

func TestOnlyOneChunkUsesUpItsRetriesOnAServerThatStaysCrowded(t *testing.T) {
	t.Parallel()
	const retries = 5
	standIn := NewLLM(t, func(Asked) Answer { return Answer{Status: 500, Body: sharedWindowIsFull} })
	summarizer := rig.Summarizer(t, standIn, llm.Config{Window: 4000, Retries: retries})
	got, err := summarizer.Summarize(rig.Context(t), summary.Request{Turns: turns(12), Budget: 300})
	Equal(t, "code", events.AsFailure(err, "").Code, events.LLMUnavailable)
	// Four first tries, one chunk's retries, and a try by each other chunk before it hears of the failure.
	if most := 4 + retries + 3; got.Calls > most {
		t.Errorf("%d calls; want at most %d", got.Calls, most)
	}
}
