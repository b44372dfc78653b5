package bench

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// peakMB returns the largest live heap that any collection found while do ran.
func peakMB(do func()) float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	runtime.GC()
	ctx, done := context.WithCancel(context.Background())
	peak := make(chan uint64)
	go func() {
		var most uint64
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			metrics.Read(live)
			most = max(most, live[0].Value.Uint64())
		}
		peak <- most
	}()
	do()
	done()
	return float64(<-peak) / megabyte
}

// BenchmarkPeakMemory compacts transcripts at the limits, with Explain. Little of each
// can go, which is the worst case: the output is as large as the input, and is read back.
func BenchmarkPeakMemory(b *testing.B) {
	const messages = transcript.MaxMessages - 10
	const bytesLeft = transcript.MaxBytes - 100_000
	const parts = `{"role":"user","content":[%s]}`
	const talk = `{"role":"user","content":"%s #"},{"role":"assistant","content":"%[1]s"}`
	const call = `{"role":"assistant","content":"Next.","tool_calls":[{"id":"c#","function":` +
		`{"name":"read_file","arguments":"{\"path\":\"#.go\"}"}}]},{"role":"tool","tool_call_id":"c#","content":"%s"}`
	words := func(n int) string { return strings.Repeat(`some words\n`, n/12) }
	for _, c := range []struct {
		name, rows, pattern string
		copies              int
	}{
		{"empty parts", parts, `{}`, transcript.MaxBlocks - 20},
		{"500,000 short messages", "%s", fmt.Sprintf(talk, "Yes."), messages / 2},
		{"500,000 short calls and results", "%s", fmt.Sprintf(call, "ok"), messages / 2},
		{"128 MiB in 500,000 messages", "%s", fmt.Sprintf(talk, words(228)), messages / 2},
		{"128 MiB in 500,000 calls and results", "%s", fmt.Sprintf(call, words(324)), messages / 2},
		{"128 MiB of long messages", "%s", fmt.Sprintf(talk, words(12_000)), bytesLeft / 24_100},
		{"128 MiB of long results", "%s", fmt.Sprintf(call, words(12_000)), bytesLeft / 12_200},
		{"128 MiB in one message", "%s", `{"role":"user","content":"#"}`, 1},
		{"128 MiB in one result", "%s", fmt.Sprintf(call, "~"), 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			pattern := c.pattern
			if c.copies == 1 {
				pattern = strings.NewReplacer(`"#"`, `"`+words(bytesLeft)+`"`, "~", words(bytesLeft)).Replace(pattern)
			}
			prunable := strings.ReplaceAll(fmt.Sprintf(call, words(6000)), "#", "first")
			data := bytes.Clone(inJSON("", prunable+","+c.rows, pattern).of(c.copies))
			request := &events.Request{Transcript: data, Threshold: 4*mustInput(b, data).quarter - 100}
			request.Target = request.Threshold
			request.Options.Explain = true
			peak := peakMB(func() {
				result, err := pipeline.Compact(b.Context(), request, pipeline.Config{})
				Must(b, err)
				Equal(b, "status "+result.Reason, result.Status, events.Pruned)
			})
			b.ReportMetric(peak, "live-MB")
			bound := float64(pipeline.MemoryFor(data)) / megabyte
			report(figure{"Live heap, " + c.name, "MB", peak, bound, "MemoryFor", goal{most: 1}})
		})
	}
}
