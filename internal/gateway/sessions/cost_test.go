package sessions

import (
	"testing"

	"github.com/compactd/compactd/internal/gateway/provider"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestSavingsAreNetOfCacheWritesAndSummaries(t *testing.T) {
	type step struct {
		Request
		usage provider.Usage
	}
	whole := Request{Original: 1000, Forwarded: 1000}
	cut := Request{Original: 1000, Forwarded: 400, Compacted: true}
	extended := Request{Original: 1000, Forwarded: 400}
	dry := Request{Original: 1000, Forwarded: 400, Compacted: true, IsDryRun: true}
	// Up to its cut this session pays 1250 + 100 + 500. Uncut, it would pay 1250 + 100 + 100.
	cached := []step{
		{whole, provider.Usage{Prompt: 1000, CacheWrite: 1000}},
		{whole, provider.Usage{Prompt: 1000, CacheRead: 1000}},
		{cut, provider.Usage{Prompt: 400, CacheWrite: 400}},
	}
	// Each further request pays 40 in the place of 100.
	longer := cached
	for range 30 {
		longer = append(longer, step{extended, provider.Usage{Prompt: 400, CacheRead: 400}})
	}
	uncached := []step{{whole, provider.Usage{Prompt: 1000}}, {cut, provider.Usage{Prompt: 400}}}
	for name, c := range map[string]struct {
		steps   []step
		summary Summaries
		want    string
	}{
		"no cut":                     {steps: cached[:2]},
		"no usage":                   {steps: []step{{Request: cut}}},
		"no cache":                   {steps: uncached, want: "30% less than"},
		"an end right after the cut": {steps: cached, want: "28% MORE than"},
		// 2000 + 100 + 800, against 2000 + 100 + 100.
		"the same with a cache of an hour": {steps: []step{
			{whole, provider.Usage{Prompt: 1000, CacheWrite: 1000, HourWrite: 1000}},
			cached[1],
			{cut, provider.Usage{Prompt: 400, CacheWrite: 400, HourWrite: 400}},
		}, want: "32% MORE than"},
		"a cut that has paid off": {steps: longer, want: "31% less than"},
		"a dry run":               {steps: []step{{dry, provider.Usage{Prompt: 1000}}}, want: "the same as"},
		"a cached summary": {
			uncached, Summaries{Input: provider.Usage{Prompt: 1000, CacheRead: 1000}, Output: 20}, "20% less than",
		},
		"a summary that cost more than it saved": {
			uncached, Summaries{Input: provider.Usage{Prompt: 1000}, Output: 20}, "25% MORE than",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var tracker Tracker
			for _, s := range c.steps {
				tracker.Add(named("a"), s.Request)
				tracker.AddUsage(named("a"), s.usage, 0)
			}
			if c.summary.Output > 0 {
				tracker.AddSummary(named("a"), Summaries{Written: 1, Input: c.summary.Input, Output: c.summary.Output})
			}
			want := ""
			if c.want != "" {
				want = "Net of cache writes and summaries, the input cost about " + c.want + " without the gateway."
			}
			Equal(t, "the session's line", tracker.Recent(1)[0].Net(), want)
			Equal(t, "the gateway's line", tracker.Totals().Net(), want)
			Has(t, pageOf(t, &tracker, false), want)
		})
	}
}
