package offline

import (
	"fmt"
	"testing"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
)

// pauseBefore gives the times of a hundred rows, with one pause.
func pauseBefore(row int, pause time.Duration) (times []time.Time) {
	at := time.Unix(1e9, 0)
	for i := range 100 {
		if i == row {
			at = at.Add(pause)
		}
		times = append(times, at)
	}
	return times
}

func TestARequestAfterTheCacheHasExpiredPaysForItsWholePrompt(t *testing.T) {
	// Two requests of a little over a million tokens each.
	request := client.Request{
		Transcript: Render("anthropic", User("Go."), Say("Done."), User("More.")), Threshold: 9e6, OverheadTokens: 1e6,
	}
	for name, c := range map[string]struct {
		setting Setting
		want    string
	}{
		"no times":          {Setting{}, "1.35"},
		"just in time":      {Setting{Times: pauseBefore(2, 5*time.Minute)}, "1.35"},
		"too late":          {Setting{Times: pauseBefore(2, 6*time.Minute)}, "2.50"},
		"within the hour":   {Setting{Times: pauseBefore(2, 6*time.Minute), Cache: time.Hour}, "2.10"},
		"after the hour":    {Setting{Times: pauseBefore(2, 2*time.Hour), Cache: time.Hour}, "4.00"},
		"a clock set back":  {Setting{Times: pauseBefore(2, -time.Hour)}, "1.35"},
		"a time is missing": {Setting{Times: []time.Time{{}, {}, time.Unix(1e9, 0)}}, "1.35"},
	} {
		r, err := Replay(t.Context(), request, c.setting)
		Must(t, err)
		Equal(t, name, fmt.Sprintf("%.2f", float64(r.Cost)/1e6), c.want)
		Equal(t, name+", uncompacted", r.UncompactedCost, r.Cost)
	}
}

func TestOpenAIsCacheLastsLonger(t *testing.T) {
	request := client.Request{Transcript: Render("responses", Work("w", 2, 9)), Threshold: 9e6}
	r, err := Replay(t.Context(), request, Setting{})
	Must(t, err)
	Equal(t, "lifetime", r.CacheSeconds, 30*60)
}

func TestACutThatIsReadyIsMadeAfterAPause(t *testing.T) {
	// A round is two rows of about 540 tokens together, so the room is 78% full after the fifteenth.
	for name, c := range map[string]struct {
		format  string
		setting Setting
		want    int
	}{
		"ready":               {"anthropic", Setting{Times: pauseBefore(34, time.Hour)}, 1},
		"not ready":           {"anthropic", Setting{Times: pauseBefore(20, time.Hour)}, 0},
		"the cache is warm":   {"anthropic", Setting{Times: pauseBefore(34, time.Minute)}, 0},
		"no lifetime is sure": {"chat", Setting{Times: pauseBefore(34, time.Hour)}, 0},
		"not the gateway":     {"anthropic", Setting{Times: pauseBefore(34, time.Hour), Budget: 10_000}, 0},
	} {
		request := client.Request{Transcript: Render(c.format, User("Go."), Work("w", 22, 500)), Threshold: 10_000}
		r, err := Replay(t.Context(), request, c.setting)
		Must(t, err)
		Equal(t, name, r.IdleCuts, c.want)
		Equal(t, name+": compactions", r.Compactions, 1)
		Equal(t, name+": saves", r.IdleSaving > 0, c.want > 0)
	}
}

func TestTheGatewaysSummaryCostsACacheReadAndItsOutput(t *testing.T) {
	p := player{}
	p.count(&events.Result{TokensBefore: 50_000, LLMNeeded: true}, meter{tokens: 30_000, output: 1000}, false)
	Equal(t, "price", p.report.SummaryCost, 5000+5000)
}

func TestHowFarTheGatewayCuts(t *testing.T) {
	b := gatewayBudget(client.Request{Threshold: 1200}, 200)
	for name, c := range map[string]struct {
		floor pipeline.Floor
		want  string
	}{
		"to 70% of the room at most": {pipeline.Floor{Tokens: 300}, "900 true"},
		"above what must stay":       {pipeline.Floor{Tokens: 800}, "1000 true"},
		"not if little would go":     {pipeline.Floor{Tokens: 1100}, "1200 false"},
		"a huge result is clipped":   {pipeline.Floor{Tokens: 1600, Unread: 1300}, "1200 true"},
	} {
		goal, shouldCut := b.Decide(1201, c.floor)
		Equal(t, name, fmt.Sprint(goal.Threshold, shouldCut), c.want)
	}
}

func TestWhichThresholdsAreTriedForTheGateway(t *testing.T) {
	for sizes, want := range map[[2]int]string{
		{0, 55_000}:       "[30000 40000 50000]",
		{35_000, 101_000}: "[60000 80000 100000]",
		{0, 900}:          "[30000]",
		{35_000, 40_000}:  "[60000]",
	} {
		Equal(t, fmt.Sprint(sizes), fmt.Sprint(gatewayThresholds(sizes[0], sizes[1])), want)
	}
}

func TestWhichThresholdIsRecommendedForTheGateway(t *testing.T) {
	for name, c := range map[string]struct {
		costs      []int
		peak, want int
	}{
		"the highest near the cheapest": {[]int{50, 60, 61}, 9, 2},
		"the cheapest may be highest":   {[]int{90, 80, 60}, 9, 3},
		"not one that saves too little": {[]int{90, 95, 96}, 9, 2},
		"none if none saves":            {[]int{120, 104, 96}, 9, 0},
		"none if nothing is cut":        {[]int{100}, 1, 0},
	} {
		var replays []Replayed
		for i, cost := range c.costs {
			replays = append(replays, Replayed{
				Threshold: i + 1, Cost: cost - 10, SummaryCost: 10, UncompactedCost: 100, UncompactedPeak: c.peak,
			})
		}
		got, _ := recommendForGateway(replays)
		Equal(t, name, got, c.want)
	}
}
