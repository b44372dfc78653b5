package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/embedded"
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

// diskMB returns the size of a stream's files.
func diskMB(b *testing.B, store, stream string) float64 {
	b.Helper()
	files, err := filepath.Glob(filepath.Join(store, "jetstream", "*", "streams", stream, "msgs", "*"))
	Must(b, err)
	var bytes int64
	for _, file := range files {
		info, err := os.Stat(file)
		Must(b, err)
		bytes += info.Size()
	}
	return float64(bytes) / megabyte
}

func BenchmarkBrokerDisk(b *testing.B) {
	// The server compresses a file of 8 MB once it is full, so it takes many results to see the lasting size.
	const resultJobs = 400
	store, inputs := b.TempDir(), inputsOf(b, 800e3)
	server, err := embedded.Start(b.Context(), embedded.Config{Listen: "127.0.0.1:0", Store: store})
	Must(b, err)
	b.Cleanup(func() { Must(b, server.Close()) })
	rig.StartWorker(b, "--nats", server.URL())
	c := rig.Client(b, server.URL())
	var outputBytes atomic.Int64
	compact := func(jobs int, options client.Options) {
		perSecond(b, jobs, 4, func(i int) error {
			in := inputs[i%len(inputs)]
			request := client.Request{Transcript: in.data, Threshold: in.quarter, Target: in.quarter, Options: options}
			result, err := c.Compact(b.Context(), request)
			if err == nil {
				outputBytes.Add(int64(len(result.Transcript)))
			}
			return err
		})
	}
	js, err := jetstream.New(rig.Connect(b, server.URL()))
	Must(b, err)
	publishedMB := func(name string) float64 {
		stream, err := js.Stream(b.Context(), name)
		Must(b, err)
		return float64(stream.CachedInfo().State.Bytes) / megabyte
	}

	compact(resultJobs, client.Options{})
	report(figure{
		"Disk for a job in COMPACT_RESULT", "MB", diskMB(b, store, "COMPACT_RESULT") / resultJobs,
		float64(outputBytes.Load()) / megabyte / resultJobs, "output", goal{most: 0.333},
	})
	compact(len(inputs), client.Options{Archive: true})
	jobs := float64(len(inputs))
	report(figure{
		"Stored for a job in COMPACT_ARCHIVE", "MB", publishedMB("COMPACT_ARCHIVE") / jobs,
		totalMB(inputs) / jobs, "input", goal{},
	})
}
