package bench

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func needsSummary(lane client.Lane) client.Request {
	return client.Request{Transcript: Render("chat", User("Go."), Talk("t", 12, 400)), Threshold: 3000, Lane: lane}
}

func BenchmarkWhenTheLLMIsTheLimit(b *testing.B) {
	const answerTime, liveSlots, turns = 500 * time.Millisecond, 8, 8
	slow := NewLLM(b, func(Asked) Answer {
		time.Sleep(answerTime)
		return Answer{Text: Summary}
	})
	url, request := rig.Server(b), needsSummary(client.LaneLive)
	var alone float64
	running := 0
	for _, workers := range []int{1, 2, 4} {
		for ; running < workers; running++ {
			rig.StartWorker(
				b,
				"--nats",
				url,
				"--llm-model=m",
				"--llm-base-url",
				slow.URL,
				fmt.Sprint("--llm-slots=", 2*liveSlots),
			)
		}
		c := rig.Client(b, url)
		rate := perSecond(b, turns*liveSlots*workers, 2*liveSlots*workers, func(int) error {
			result, err := c.Compact(b.Context(), request)
			if err == nil && result.Status != client.StatusSummarized {
				err = fmt.Errorf("a job ended as %s", result.Status)
			}
			return err
		})
		if workers == 1 {
			alone = rate
			report(
				figure{
					"LLM as the limit, 1 worker",
					"jobs/s",
					rate,
					liveSlots / answerTime.Seconds(),
					"its slots",
					goal{},
				},
			)
			continue
		}
		report(
			figure{
				fmt.Sprintf("LLM as the limit, %d workers", workers),
				"jobs/s",
				rate,
				alone * float64(workers),
				"linear",
				goal{least: 0.9},
			},
		)
	}
}

func BenchmarkLiveJobsUnderBatchLoad(b *testing.B) {
	url := rig.Server(b)
	hung := NewLLM(b, func(a Asked) Answer { <-a.Gone; return Answer{} })
	args := []string{"--nats", url, "--llm-model=m", "--llm-base-url", hung.URL}
	w, _ := rig.StartWorker(b, args...)
	c, live := rig.Client(
		b,
		url,
	), client.Request{
		Transcript: Render("chat", User("Go."), Work("a", 80, 1000)),
		Threshold:  40_000,
	}
	p99 := func() float64 {
		return latency(b, 300, 99, func(int) error { _, err := c.Compact(b.Context(), live); return err })
	}
	idle := p99()

	// With the worker away, so that all of them are still queued when the timing starts.
	w.Stop(syscall.SIGTERM)
	queued := needsSummary(client.LaneBatch)
	perSecond(b, 10_000, 16, func(int) error { _, err := c.Submit(b.Context(), queued); return err })
	rig.StartWorker(b, args...)
	report(figure{"Live p99, 10,000 batch jobs queued, LLM hung", "ms", p99(), idle, "idle", goal{}})
}

func BenchmarkWholeCommand(b *testing.B) {
	output := filepath.Join(b.TempDir(), "compacted.json")
	median := latency(b, 21, 50, func(int) error {
		rig.Publisher(
			b,
			"compact",
			filepath.Join(root, "examples", "session.json"),
			"--threshold=5000",
			"-o",
			output,
		).Exits(
			b,
			0,
		)
		return nil
	})
	report(figure{measure: "publisher compact on the example, whole process", unit: "ms", ours: median})
}
