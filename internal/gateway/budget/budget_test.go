package budget

import (
	"cmp"
	"testing"

	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
)

func budgetOf(fixed, pace, ceiling int) Budget {
	b := New(10_000, fixed)
	b.Pace = pace
	b.Ceiling = cmp.Or(ceiling, b.Ceiling)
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
		floor := pipeline.Floor{Tokens: c.floor, Unread: c.unread}
		g, shouldCut := budgetOf(c.fixed, c.pace, c.ceiling).Decide(c.tokens, floor)
		if !shouldCut {
			g.Threshold = never
		}
		Equal(t, name, g.Threshold, c.threshold)
	}
}

func TestAnEarlyResultMustLeaveRoomForSomeRequests(t *testing.T) {
	Equal(t, "its goal", budgetOf(0, 0, 0).EarlyGoal(), Goal{5400, 3700})
	for name, c := range map[string]struct {
		tokens, pace int
		want         bool
	}{
		"small steps":        {8000, 100, true},
		"too full for any":   {8001, 100, false},
		"large steps":        {7000, 1500, false},
		"no cut does better": {4500, 5000, true},
	} {
		Equal(t, name, budgetOf(0, c.pace, 0).Suffices(history.Prefix{Tokens: c.tokens}), c.want)
	}
}
