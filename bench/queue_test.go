package bench

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/tracing/export"
)

// startTraced starts a worker as a process, and returns a function that sends it one job. Both ends export every span.
func startTraced(b *testing.B, url string) (*rig.Process, func(input) error) {
	b.Helper()
	var exported atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body) // a worker that is killed breaks off
		exported.Add(n)
	}))
	b.Cleanup(func() {
		collector.Close()
		if exported.Load() == 0 {
			b.Error("no span was exported, so tracing was not measured")
		}
	})
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT"
	b.Setenv(endpoint, collector.URL)
	traces, flush, err := export.Start(b.Context(), "bench", "", slog.Default())
	Must(b, err)
	b.Cleanup(flush)

	worker, _ := rig.StartWorker(b, endpoint+"="+collector.URL, "--nats", url)
	c := rig.Client(b, url, client.WithTracerProvider(traces))
	return worker, func(in input) error {
		_, err := c.Compact(b.Context(), client.Request{Transcript: in.data, Threshold: in.quarter, Target: in.quarter})
		return err
	}
}

// inRotation numbers the jobs of a sender.
func inRotation(inputs []input, send func(input) error) func(int) error {
	return func(i int) error { return send(inputs[i%len(inputs)]) }
}

func BenchmarkThroughput(b *testing.B) {
	for _, kB := range []int{100, 800} {
		b.Run(fmt.Sprint(kB, "KB"), func(b *testing.B) {
			const atOnce, bytesPerRound = 8, 100e6
			url, inputs := rig.Server(b), inputsOf(b, kB*1000)
			rate := func(send func(input) error) func() float64 {
				return func() float64 { return perSecond(b, bytesPerRound/1000/kB, atOnce, inRotation(inputs, send)) }
			}
			_, send := startTraced(b, url)
			ours, baseline := inTurns(7, rate(send), rate(startEcho(b, url)))
			report(
				figure{
					fmt.Sprintf("Through JetStream, %d KB, tracing on", kB),
					"jobs/s",
					ours,
					baseline,
					"echo",
					goal{least: 0.4},
				},
			)
		})
	}
}

func BenchmarkLatency(b *testing.B) {
	url, inputs := rig.Server(b), inputsOf(b, 800e3)
	median := func(send func(input) error) func() float64 {
		return func() float64 { return latency(b, max(50, len(inputs)), 50, inRotation(inputs, send)) }
	}
	_, send := startTraced(b, url)
	ours, baseline := inTurns(7, median(send), median(startEcho(b, url)))
	report(figure{"Median latency, 800 KB, tracing on", "ms", ours, baseline, "echo", goal{most: 2.5}})
}
