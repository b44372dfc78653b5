package gateway

import (
	"cmp"
	"math"
	"testing"

	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/store"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestTheBudgetOfAPromptUnderAThresholdOf10000(t *testing.T) {
	origin := history.Origin{Memory: history.NewMemory(), Format: transcript.Chat}
	request, err := history.Read(Render("chat", User("Go.")), origin)
	Must(t, err)
	const vendors = 128_000_000
	type limits struct{ tokens, bytes, targetShare int }
	for name, c := range map[string]struct {
		config  Config
		header  int
		ratio   float64
		refused history.Size
		want    limits
	}{
		"by default":               {want: limits{10_000, vendors, 48}},
		"the provider counts more": {ratio: 2, want: limits{5000, vendors, 48}},
		"and adds its own":         {ratio: 2, config: Config{Overhead: 300}, want: limits{4700, vendors, 48}},
		"a byte limit":             {config: Config{MaxUpstreamBytes: 900}, want: limits{10_000, 900, 48}},
		"a target":                 {config: Config{Target: 3000}, want: limits{10_000, vendors, 30}},
		"a target and a header":    {config: Config{Target: 3000}, header: 500, want: limits{500, vendors, 30}},
		"a target that is no cut":  {config: Config{Target: 9900}, want: limits{10_000, vendors, 80}},
		"a tiny target":            {config: Config{Target: 1}, want: limits{10_000, vendors, 1}},
		"no room":                  {config: Config{Target: 1, Overhead: 10_000}, want: limits{5000, vendors, 48}},
		"after a refusal":          {refused: history.Size{Tokens: 700, Bytes: 800}, want: limits{630, 720, 48}},
		"a refusal never raises": {
			refused: history.Size{Tokens: 20_000, Bytes: 2 * vendors}, want: limits{10_000, vendors, 48},
		},
	} {
		c.config.Threshold = 10_000
		e := exchange{
			gateway: &Gateway{config: c.config.withDefaults()},
			route:   provider.Route{Provider: provider.Anthropic},
			caller:  caller{threshold: cmp.Or(c.header, 10_000)},
			request: request,
			ratio:   cmp.Or(c.ratio, 1),
			record:  store.Record{Lessons: store.Lessons{Refused: c.refused}},
		}
		b := e.budget()
		Equal(t, name, limits{b.Tokens, b.Bytes, b.targetShare}, c.want)
	}
}

func budgetOf(fixed, pace, ceiling int) budget {
	b := budget{fixed: fixed, pace: pace, ceiling: cmp.Or(ceiling, math.MaxInt), targetShare: defaultTarget}
	b.Tokens = 10_000
	return b
}

func TestWhetherAndHowFarAPromptAboveAThresholdOf10000IsCut(t *testing.T) {
	const never = 0
	for name, c := range map[string]struct {
		tokens, floor, unread, fixed, pace, ceiling int
		// threshold is the event's.
		threshold int
	}{
		"as usual":                          {tokens: 10_001, floor: 500, pace: 400, threshold: 7000},
		"with a large system prompt":        {tokens: 10_001, floor: 8100, fixed: 8000, pace: 100, threshold: 9400},
		"a result that fits stays whole":    {tokens: 14_000, floor: 7100, unread: 7000, threshold: 9100},
		"even if little else does":          {tokens: 14_000, floor: 9400, unread: 9300, threshold: 10_000},
		"even beside a large request":       {tokens: 20_000, floor: 12_000, unread: 7000, threshold: 14_000},
		"one that cannot fit gets all room": {tokens: 30_000, floor: 25_000, unread: 24_900, threshold: 10_000},
		"a paste leaves little to free":     {tokens: 12_000, floor: 9600, threshold: never},
		"until the history has grown":       {tokens: 13_500, floor: 9600, threshold: 11_600},
		"large steps would soon fill it":    {tokens: 13_000, floor: 4000, unread: 3900, pace: 4000, threshold: never},
		"but not without bound":             {tokens: 14_800, floor: 4000, unread: 3900, pace: 4000, threshold: 7000},
		"a provider's limit is not passed":  {tokens: 10_001, floor: 9600, ceiling: 10_000, threshold: 10_000},
	} {
		g, shouldCut := budgetOf(
			c.fixed,
			c.pace,
			c.ceiling,
		).decide(
			c.tokens,
			pipeline.Floor{Tokens: c.floor, Unread: c.unread},
		)
		if !shouldCut {
			g.threshold = never
		}
		Equal(t, name, g.threshold, c.threshold)
	}
}

func TestAnEarlyResultMustLeaveRoomForSomeRequests(t *testing.T) {
	Equal(t, "its goal", budgetOf(0, 0, 0).earlyGoal(), goal{5400, 3700})
	for name, c := range map[string]struct {
		tokens, pace int
		want         bool
	}{
		"small steps":        {8000, 100, true},
		"too full for any":   {8001, 100, false},
		"large steps":        {7000, 1500, false},
		"no cut does better": {4500, 5000, true},
	} {
		Equal(t, name, budgetOf(0, c.pace, 0).suffices(history.Prefix{Tokens: c.tokens}), c.want)
	}
}
