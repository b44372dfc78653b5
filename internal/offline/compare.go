package offline

import (
	"cmp"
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

// Compare replays a session at thresholds below the budget or, if that is 0, at the gateway's usual ones.
func Compare(ctx context.Context, request client.Request, setting Setting) (Comparison, error) {
	thresholds, choose := spread(setting.Budget, 40, 50, 60, 75, 90), recommend
	if setting.Budget == 0 {
		request.Threshold = math.MaxInt32
		uncompacted, err := Replay(ctx, request, setting)
		if err != nil {
			return Comparison{}, err
		}
		thresholds, choose = gatewayThresholds(uncompacted.fixed, uncompacted.Peak), recommendForGateway
	}
	var c Comparison
	for _, threshold := range thresholds {
		request.Threshold = threshold
		r, err := Replay(ctx, request, setting)
		if err != nil {
			return Comparison{}, err
		}
		c.Replays = append(c.Replays, r)
	}
	c.Recommended, c.Rule = choose(c.Replays)
	return c, nil
}

// gatewayThresholds returns round thresholds that leave an agent room to work, and that the session crosses.
// If it crosses none, the lowest stands for them all.
func gatewayThresholds(fixed, peak int) (thresholds []int) {
	const leastRoom = 20_000
	for _, thousands := range []int{30, 40, 50, 60, 80, 100, 125, 150, 200, 300, 500} {
		if threshold := thousands * 1000; threshold >= fixed+leastRoom && threshold < peak {
			thresholds = append(thresholds, threshold)
		}
	}
	if thresholds == nil {
		return []int{max(30_000, (fixed+leastRoom+9_999)/10_000*10_000)}
	}
	return thresholds
}

// recommendForGateway chooses among replays that are in rising order of threshold.
func recommendForGateway(replays []Replayed) (threshold int, rule string) {
	// Both are in percent of the cost of never compacting. The cheapest threshold is nearly always the lowest,
	// so the margin is what a user is supposed to pay for more history.
	const leastSaving, margin = 5, 10
	if first := replays[0]; first.UncompactedPeak <= first.Threshold {
		return 0, "The session is too short for the gateway to cut. Replay a longer one."
	}
	cheapest := slices.MinFunc(replays, byTotal).Total()
	for _, r := range replays {
		if 100*r.Total() <= min(100*cheapest+margin*r.UncompactedCost, (100-leastSaving)*r.UncompactedCost) {
			threshold = r.Threshold
		}
	}
	if threshold == 0 {
		return 0, fmt.Sprintf("No threshold saves even %d%% here, so choose one by the model's window.", leastSaving)
	}
	const reason = "It is the highest that saves %d%% or more and costs within %d points of the cheapest."
	return threshold, fmt.Sprintf(reason, leastSaving, margin)
}

func byTotal(a, b Replayed) int { return cmp.Compare(a.Total(), b.Total()) }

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
	cheapest := slices.MinFunc(calm, byTotal).Total()
	for _, r := range calm {
		if 100*r.Total() <= (100+costMarginPercent)*cheapest {
			threshold = r.Threshold
		}
	}
	return threshold, fmt.Sprintf("Of those at which every prompt fits and the turns between compactions are %d or "+
		"more, it is the highest that costs within %d%% of the cheapest, summaries included.", gap, costMarginPercent)
}
