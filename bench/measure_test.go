package bench

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	. "github.com/compactd/compactd/internal/testkit"
)

const megabyte = 1e6

func oneCore(b *testing.B) {
	cores := runtime.GOMAXPROCS(1)
	b.Cleanup(func() { runtime.GOMAXPROCS(cores) })
}

func milliseconds(do func()) float64 {
	started := time.Now()
	do()
	return time.Since(started).Seconds() * 1000
}

func percentile(samples []float64, percent int) float64 {
	return slices.Sorted(slices.Values(samples))[(len(samples)-1)*percent/100]
}

// inTurns returns the median of each measurement. They take turns, so that a noisy moment falls on both.
func inTurns(rounds int, first, second func() float64) (float64, float64) {
	medians := allInTurns(rounds, first, second)
	return medians[0], medians[1]
}

// allInTurns is inTurns for any number of measurements.
func allInTurns(rounds int, measurements ...func() float64) (medians []float64) {
	for _, samples := range sampleInTurns(rounds, measurements...) {
		medians = append(medians, percentile(samples, 50))
	}
	return medians
}

// sampleInTurns returns all the samples of each measurement.
func sampleInTurns(rounds int, measurements ...func() float64) [][]float64 {
	samples := make([][]float64, len(measurements))
	for range rounds {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	return samples
}

// timing measures the mean milliseconds of several runs, which so pay for their own garbage and nobody else's.
func timing(runs int, do func()) func() float64 {
	return func() float64 {
		runtime.GC()
		return milliseconds(func() {
			for range runs {
				do()
			}
		}) / float64(runs)
	}
}

func allocatedMB(do func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc-before.TotalAlloc) / megabyte
}

// perSecond runs numbered jobs, so many at once.
func perSecond(b *testing.B, jobs, atOnce int, do func(i int) error) float64 {
	b.Helper()
	var group errgroup.Group
	group.SetLimit(atOnce)
	return float64(jobs) * 1000 / milliseconds(func() {
		for i := range jobs {
			group.Go(func() error { return do(i) })
		}
		Must(b, group.Wait())
	})
}

// latency times jobs one at a time, and returns a percentile in milliseconds.
func latency(b *testing.B, jobs, percent int, do func(i int) error) float64 {
	b.Helper()
	samples := make([]float64, jobs)
	for i := range samples {
		samples[i] = milliseconds(func() { Must(b, do(i)) })
	}
	return percentile(samples, percent)
}
