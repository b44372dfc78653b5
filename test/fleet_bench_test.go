//go:build linux

package test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// memoryMB reads a line of /proc/PID/status: VmRSS is the memory now, and VmHWM the most so far.
func memoryMB(b *testing.B, p *rig.Process, name string) float64 {
	b.Helper()
	status := rig.ReadFile(b, fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	kB, err := strconv.ParseFloat(regexp.MustCompile(name + `:\s*(\d+)`).FindStringSubmatch(status)[1], 64)
	Must(b, err)
	return kB / 1024
}

func inParallel(b *testing.B, jobs, atOnce int, do func(i int) error) {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range jobs {
		group.Go(func() error { return do(i) })
	}
	Must(b, group.Wait())
}

// latencies times jobs one at a time, and returns the milliseconds in order.
func latencies(b *testing.B, jobs int, do func() error) (ms []float64) {
	b.Helper()
	for range jobs {
		started := time.Now()
		Must(b, do())
		ms = append(ms, time.Since(started).Seconds()*1000)
	}
	slices.Sort(ms)
	return ms
}

func BenchmarkLiveLatencyUnderBatchLoad(b *testing.B) {
	url := rig.Server(b)
	hung := NewLLM(b, func(a Asked) Answer { <-a.Gone; return Answer{} })
	args := []string{"--nats", url, "--llm-model=m", "--llm-base-url", hung.URL}
	w, _ := rig.StartWorker(b, args...)
	c, live := rig.Client(b, url), client.Request{Transcript: Render("chat", User("Go."), Work("a", 80, 1000)), Threshold: 40_000}
	p99 := func() float64 {
		const jobs = 300
		return latencies(b, jobs, func() error { _, err := c.Compact(b.Context(), live); return err })[jobs*99/100-1]
	}
	idle := p99()

	// With the worker away, so that all of them are still queued when the timing starts.
	w.Stop(syscall.SIGTERM)
	queued := client.Request{Transcript: talk("t"), Threshold: 3000, Lane: client.LaneBatch}
	inParallel(b, 10_000, 16, func(int) error { _, err := c.Submit(b.Context(), queued); return err })
	rig.StartWorker(b, args...)
	loaded := p99()
	b.ReportMetric(float64(len(live.Transcript))/1000, "KB")
	b.ReportMetric(idle, "idle-p99-ms")
	b.ReportMetric(loaded, "loaded-p99-ms")
	b.ReportMetric(loaded/idle, "times")
}

func BenchmarkMemoryOfTwenty50MBJobs(b *testing.B) {
	rounds := string(Render("chat", User("Go."), Work("a", 1000, 10_000)))
	oneResult := string(Render("chat", User("Go."), Tool("dump", strings.Repeat("fifty megabytes ", 50<<20/16))))
	url := rig.Server(b)
	w, _ := rig.StartWorker(b, "--nats", url)
	c, bodies := rig.Client(b, url), [][]byte{[]byte(rounds), []byte(oneResult)}
	inParallel(b, 20, 20, func(i int) error {
		_, err := c.Compact(b.Context(), client.Request{Transcript: bodies[i%2], Threshold: 200_000, Lane: []client.Lane{client.LaneLive, client.LaneBatch}[i/2%2]})
		return err
	})
	b.ReportMetric(float64(len(rounds))/1e6, "MB-each")
	b.ReportMetric(memoryMB(b, w, "VmHWM"), "peak-MB")
}
