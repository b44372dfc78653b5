package bench

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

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
	return kB * 1024 / megabyte
}

func BenchmarkMemoryOverTime(b *testing.B) {
	const step = 500
	worker, send := startTraced(b, rig.Server(b))
	job := inRotation(generatedOf(b, 20e3), send)
	var samples []float64
	for range 50_000 / step {
		perSecond(b, step, 8, job)
		samples = append(samples, memoryMB(b, worker, "VmRSS"))
	}
	// One reading depends on where the collector is in its cycle.
	after := func(jobs int) float64 { return percentile(samples[jobs/step-5:jobs/step], 50) }
	report(figure{"Worker memory after 50,000 jobs", "MB", after(50_000), after(5000), "after 5,000", goal{most: 1.1}})
}

func BenchmarkMemoryOfTwenty50MBJobs(b *testing.B) {
	bodies := [][]byte{
		Render("chat", User("Go."), Work("a", 1000, 10_000)),
		Render("chat", User("Go."), Tool("dump", strings.Repeat("fifty megabytes ", 50<<20/16))),
	}
	url := rig.Server(b)
	worker, _ := rig.StartWorker(b, "--nats", url)
	c, lanes := rig.Client(b, url), []client.Lane{client.LaneLive, client.LaneBatch}
	perSecond(b, 20, 20, func(i int) error {
		_, err := c.Compact(
			b.Context(),
			client.Request{Transcript: bodies[i%2], Threshold: 200_000, Lane: lanes[i/2%2]},
		)
		return err
	})
	report(
		figure{
			"Worker's peak with twenty 50 MB jobs at once",
			"MB",
			memoryMB(b, worker, "VmHWM"),
			1000,
			"allowed",
			goal{most: 1},
		},
	)
}

func BenchmarkBrokerDisk(b *testing.B) {
	url, inputs := rig.Server(b), inputsOf(b, 800e3)
	rig.StartWorker(b, "--nats", url)
	c := rig.Client(b, url)
	js, err := jetstream.New(rig.Connect(b, url))
	Must(b, err)
	for _, stream := range []string{"COMPACT_RESULT", "COMPACT_ARCHIVE"} {
		for _, in := range inputs {
			options := client.Options{Archive: stream == "COMPACT_ARCHIVE"}
			_, err := c.Compact(
				b.Context(),
				client.Request{Transcript: in.data, Threshold: in.quarter, Target: in.quarter, Options: options},
			)
			Must(b, err)
		}
		stored, err := js.Stream(b.Context(), stream)
		Must(b, err)
		jobs := float64(len(inputs))
		report(
			figure{
				"Stored for a job in " + stream,
				"MB",
				float64(stored.CachedInfo().State.Bytes) / megabyte / jobs,
				totalMB(inputs) / jobs,
				"input",
				goal{},
			},
		)
	}
}
