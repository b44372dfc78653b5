package bench

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tiktoken-go/tokenizer"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

func compact(tb testing.TB, in input) *events.Result {
	tb.Helper()
	return compactWith(tb, in, events.Options{})
}

func compactWith(tb testing.TB, in input, options events.Options) *events.Result {
	tb.Helper()
	request := &events.Request{Version: events.Version, Transcript: in.data, Threshold: in.quarter, Target: in.quarter}
	request.Options = options
	result, err := pipeline.Compact(tb.Context(), request, pipeline.Config{})
	Must(tb, err)
	if result.Status == events.Failed {
		tb.Fatal(result.Reason)
	}
	return result
}

func compacting(b *testing.B, in input) func() { return func() { compact(b, in) } }

func roundTripping(b *testing.B, in input) func() {
	return func() {
		var value any
		Must(b, json.Unmarshal(in.data, &value))
		_, err := json.Marshal(value)
		Must(b, err)
	}
}

func BenchmarkPrePass(b *testing.B) {
	oneCore(b)
	total := func(inputs []input) (ours, baseline float64) {
		for _, in := range inputs {
			one, other := inTurns(5, timing(5, compacting(b, in)), timing(5, roundTripping(b, in)))
			ours += one
			baseline += other
		}
		return ours, baseline
	}
	all, large := allInputs(b), inputsOf(b, 850e3)
	pruned := slices.DeleteFunc(
		slices.Clone(all),
		func(in input) bool { return compact(b, in).Status != events.Pruned },
	)
	report(figure{"Reach a quarter with no LLM", "transcripts", float64(len(pruned)), float64(len(all)), "all", goal{}})
	ours, baseline := total(all)
	fasterThanRoundTrip := goal{least: 1, faster: true}
	measure := fmt.Sprintf("Pre-pass, all %d transcripts, %.1f MB", len(all), totalMB(all))
	report(figure{measure, "ms", ours, baseline, "encoding/json", fasterThanRoundTrip})
	ours, baseline = total(large)
	n := float64(len(large))
	measure = fmt.Sprintf("Pre-pass, mean of %d of %.2f MB", len(large), totalMB(large)/n)
	report(figure{measure, "ms", ours / n, baseline / n, "encoding/json", fasterThanRoundTrip})
}

func BenchmarkAllocation(b *testing.B) {
	oneCore(b)
	all := allInputs(b)
	var total float64
	var ratios []float64
	for _, in := range all {
		compact(b, in) // a worker that has been running has its buffers already
		allocated := allocatedMB(compacting(b, in))
		total += allocated
		ratios = append(ratios, allocated*megabyte/float64(len(in.data)))
	}
	report(figure{"Allocated by the pipeline, in all", "MB", total, totalMB(all), "input", goal{most: 3}})
	report(figure{"Allocated for the median transcript", "MB", percentile(ratios, 50), 1, "input", goal{most: 3}})
	report(figure{"Allocated for the worst transcript", "MB", percentile(ratios, 100), 1, "input", goal{}})
}

func BenchmarkEstimate(b *testing.B) {
	oneCore(b)
	var texts []string
	for _, in := range allInputs(b) {
		t, err := transcript.Parse(in.data, "")
		Must(b, err)
		for _, block := range t.Blocks {
			texts = append(texts, block.Text())
		}
	}
	o200k, err := tokenizer.Get(tokenizer.O200kBase)
	Must(b, err)
	var estimated, counted int
	ours, baseline := inTurns(3, timing(10, func() {
		estimated = 0
		for _, text := range texts {
			estimated += tokens.Estimate(text)
		}
	}), timing(1, func() {
		counted = 0
		for _, text := range texts {
			n, err := o200k.Count(text)
			Must(b, err)
			counted += n
		}
	}))
	report(figure{"Estimate, time", "ms", ours, baseline, "exact o200k", goal{least: 50, faster: true}})
	report(figure{"Estimate, count", "tokens", float64(estimated), float64(counted), "exact o200k", goal{}})
}

func BenchmarkTenTimesMore(b *testing.B) {
	inChat := func(what string, steps func(n int) []Step) shape {
		return shape{what, func(n int) []byte { return Render("chat", steps(n)) }}
	}
	sessions := []shape{
		inChat("messages", func(n int) []Step { return session{n, 40, 3}.steps() }),
		inChat("messages, no user turn", unattended),
		inChat("bytes", func(n int) []Step { return session{100, n, 3}.steps() }),
		inChat("skills", func(n int) []Step { return session{30, 40, n / 2}.steps() }),
		inChat("skills, two to a result", func(n int) []Step { return sharedSkills(n / 2) }),
	}
	for _, s := range sessions {
		b.Run(s.what, func(b *testing.B) { tenTimes(b, s, 400, events.Options{}) })
	}
	for _, s := range crowdedShapes() {
		b.Run(s.what, func(b *testing.B) {
			tenTimes(b, s, 2000, events.Options{})
			withOptions := shape{s.what + ", digest and archive", s.of}
			tenTimes(b, withOptions, 2000, events.Options{Fallback: events.FallbackDigest, Archive: true})
		})
	}
}

// tenTimes compares a shape at n and at ten times n.
func tenTimes(b *testing.B, s shape, n int, options events.Options) {
	b.Helper()
	oneCore(b)
	compactingOf := func(n int) func() {
		in := mustInput(b, s.of(n))
		return func() { compactWith(b, in, options) }
	}
	small, large := compactingOf(n), compactingOf(10*n)
	linear := goal{most: 12}
	largeTime, smallTime := inTurns(5, timing(1, large), timing(10, small))
	report(figure{"Ten times the " + s.what + ", time", "ms", largeTime, smallTime, "smaller run", linear})
	largeMB, smallMB := allocatedMB(large), allocatedMB(small)
	report(figure{"Ten times the " + s.what + ", allocated", "MB", largeMB, smallMB, "smaller run", linear})
}

func BenchmarkWorstCases(b *testing.B) {
	oneCore(b)
	repeat := func(n int, steps ...Step) []Step { return slices.Repeat(steps, n) }
	for _, c := range []struct {
		name  string
		steps []Step
	}{
		{"100,000 tiny messages, none prunable", repeat(50_000, Say("Yes."), User("And?"))},
		{"100,000 tiny calls and results", Work("a", 50_000, 3)},
		{"One 50 MB line", Script(Tool("dump", strings.Repeat("fifty megabytes ", 50<<20/16)))},
		{"5,000 equal results", repeat(5000, Tool("terminal", Prose("same", 200), "command", "make test"))},
		{"2,000 skills that are all protected", slices.Concat(session{skills: 2000}.steps()[2:], Work("a", 3, 50))},
	} {
		in := mustInput(b, Render("chat", User("Go."), c.steps))
		ours, baseline := inTurns(3, timing(1, compacting(b, in)), timing(1, roundTripping(b, in)))
		report(figure{c.name, "ms", ours, baseline, "encoding/json", goal{faster: true}})
	}
}
