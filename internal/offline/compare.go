package offline

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/compactd/compactd/client"
)

// Comparison is one session replayed at several thresholds, the lowest first.
type Comparison struct {
	Replays []Replayed `json:"replays"`
	// Recommended is one of their thresholds, or 0 if none will do. Rule says why.
	Recommended int    `json:"recommended_threshold"`
	Rule        string `json:"rule"`
}

// Compare replays a session at thresholds below the budget or, if that is 0, below the session's size.
func Compare(ctx context.Context, request client.Request, budget int) (Comparison, error) {
	thresholds := spread(budget, 40, 50, 60, 75, 90)
	if budget == 0 {
		request.Threshold = math.MaxInt
		uncompacted, err := Replay(ctx, request, 0)
		if err != nil {
			return Comparison{}, err
		}
		thresholds = spread(uncompacted.Peak, 15, 25, 35, 50, 75)
	}
	var c Comparison
	for _, threshold := range thresholds {
		request.Threshold = threshold
		r, err := Replay(ctx, request, budget)
		if err != nil {
			return Comparison{}, err
		}
		c.Replays = append(c.Replays, r)
	}
	c.Recommended, c.Rule = recommend(c.Replays)
	return c, nil
}

// spread returns percentages of a size, each rounded down to two digits that count.
func spread(size int, percents ...int) []int {
	var thresholds []int
	for _, percent := range percents {
		exact := max(1, int(float64(size)*float64(percent)/100))
		unit := 1
		for exact/unit >= 100 {
			unit *= 10
		}
		thresholds = append(thresholds, exact/unit*unit)
	}
	return slices.Compact(thresholds)
}

const (
	// calmTurns is how long an agent should be able to work between compactions.
	calmTurns = 10
	// costMarginPercent is how much more than the cheapest a threshold may cost, for the history that it keeps.
	costMarginPercent = 10
)

// recommend chooses among replays that are in rising order of threshold.
func recommend(replays []Replayed) (threshold int, rule string) {
	fitting := slices.DeleteFunc(slices.Clone(replays), func(r Replayed) bool { return r.TurnsOverBudget > 0 })
	if len(fitting) == 0 {
		return 0, "Each of these leaves some prompts too large. Try a higher --budget or --threshold."
	}
	if !slices.ContainsFunc(replays, func(r Replayed) bool { return r.UncompactedPeak > r.Budget }) {
		return 0, "The session never crosses the budget, so it cannot tell these apart. Replay a longer one."
	}
	gap := 0
	for _, r := range fitting {
		gap = max(gap, min(calmTurns, r.shortestGap()))
	}
	calm := slices.DeleteFunc(fitting, func(r Replayed) bool { return r.shortestGap() < gap })
	cheapest := math.MaxInt
	for _, r := range calm {
		cheapest = min(cheapest, r.Cost+r.LLMTokens)
	}
	for _, r := range calm {
		if 100*(r.Cost+r.LLMTokens) <= (100+costMarginPercent)*cheapest {
			threshold = r.Threshold
		}
	}
	return threshold, fmt.Sprintf("Of those at which every prompt fits and the turns between compactions are %d or "+
		"more, it is the highest that costs within %d%% of the cheapest, summaries included.", gap, costMarginPercent)
}
