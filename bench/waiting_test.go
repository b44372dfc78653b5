package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// Each case runs in real time, for about four minutes. The summarizer's window decides
// whether a summary is one request, or one for each chunk and then another to merge them.
func BenchmarkGatewayLongestWait(b *testing.B) {
	for _, window := range []string{"--llm-window=128000", "--llm-window=200000"} {
		b.Run(window, func(b *testing.B) { measureLongestWait(b, window) })
	}
}

func measureLongestWait(b *testing.B, window string) {
	const format, turnTime, cuts, mostTurns = "chat", 2 * time.Second, 2, 150
	slow := startSlowSummarizer(b)
	var hasNewestSummary atomic.Bool
	upstream := serve(b, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the sender sees any failure
		hasNewestSummary.Store(bytes.Contains(body, []byte(markOfAnswer(len(slow.Requests())))))
	})
	broker := startBroker(b, "--llm-model=m", "--llm-base-url", slow.URL, window)
	compacting := rig.StartGateway(b, upstream, broker, "--threshold=100000")
	idle := rig.StartGateway(b, upstream, broker, outOfReach)

	// The session is talk, which only a summary can shorten. It starts at 75,000 tokens, before the first event.
	steps := Script(User("Go."))
	grow := func() {
		steps = append(steps, Talk(fmt.Sprint("turn", len(steps)), 1, wordsFor1000Tokens)...)
	}
	for range 74 {
		grow()
	}
	var waits, baselines []float64
	var made, summarized float64
	halves := time.Tick(turnTime / 2)
	for made < cuts {
		if len(waits) == mostTurns {
			b.Fatalf("%d turns had %v cuts", mostTurns, made)
		}
		grow()
		p := prompt{format, Render(format, steps)}
		<-halves
		baselines = append(baselines, p.sending(b, idle.URL, "unchanged")())
		<-halves
		ms, status := p.send(b, compacting.URL)
		waits = append(waits, ms)
		if status == "compacted" {
			made++
			if hasNewestSummary.Load() {
				summarized++
			}
		}
	}
	longest, baseline := slices.Max(waits), slices.Max(baselines)
	measure := fmt.Sprintf("Gateway, longest wait in %d turns, %s, %d model calls",
		len(waits), window, len(slow.Requests()))
	report(figure{measure, "ms", longest, baseline, "no compaction", goal{}})
	report(figure{"The same, longer by", "ms", longest - baseline, 100, "allowed", goal{most: 1}})
	// A cut that gave up on its summary could be quick too.
	report(figure{"The same, cuts that had their summary", "cuts", summarized, cuts, "all", goal{least: 1}})
}

// startSlowSummarizer starts a model that takes 20 seconds for each answer, and marks it.
func startSlowSummarizer(b *testing.B) *LLM {
	return NewLLM(b, func(a Asked) Answer {
		select {
		case <-time.After(20 * time.Second):
		case <-a.Gone:
		}
		return Answer{Text: Summary + " " + markOfAnswer(a.N)}
	})
}

func markOfAnswer(n int) string { return fmt.Sprint("This is answer ", n, ".") }

const wordsFor1000Tokens = 965

func TestATurnOfTheWaitingAgentHasAbout1000Tokens(t *testing.T) {
	const turns = 100
	in := mustInput(t, Render("chat", User("Go."), Talk("turn", turns, wordsFor1000Tokens)))
	if tokens := 4 * in.quarter / turns; tokens < 1000 || tokens > 1030 {
		t.Errorf("a turn has %d tokens", tokens)
	}
}
