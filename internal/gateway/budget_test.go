package gateway

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/store"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestTheBudgetOfAPromptUnderAThresholdOf10000(t *testing.T) {
	request, err := history.Read(Render("chat", User("Go.")), transcript.Chat, events.Options{}, nil)
	Must(t, err)
	const vendors = 32_000_000
	for name, c := range map[string]struct {
		config  Config
		header  int
		ratio   float64
		ceiling store.Ceiling
		want    budget
	}{
		"by default":               {want: budget{10_000, vendors, 0, 45}},
		"the provider counts more": {ratio: 2, want: budget{5000, vendors, 0, 45}},
		"and adds its own":         {ratio: 2, config: Config{Overhead: 300}, want: budget{4700, vendors, 0, 45}},
		"a byte limit":             {config: Config{MaxUpstreamBytes: 900}, want: budget{10_000, 900, 0, 45}},
		"a target":                 {config: Config{Target: 3000}, want: budget{10_000, vendors, 0, 30}},
		"a target and a header":    {config: Config{Target: 3000}, header: 500, want: budget{500, vendors, 0, 30}},
		"a target that is no cut":  {config: Config{Target: 9900}, want: budget{10_000, vendors, 0, 80}},
		"a tiny target":            {config: Config{Target: 1}, want: budget{10_000, vendors, 0, 1}},
		"no room":                  {config: Config{Target: 1, Overhead: 10_000}, want: budget{5000, vendors, 0, 45}},
		"after a refusal":          {ceiling: store.Ceiling{Tokens: 700, Bytes: 800}, want: budget{700, 800, 0, 45}},
		"a ceiling never raises": {
			ceiling: store.Ceiling{Tokens: 20_000, Bytes: 2 * vendors}, want: budget{10_000, vendors, 0, 45},
		},
	} {
		c.config.Threshold = 10_000
		e := exchange{
			gateway: &Gateway{config: c.config.withDefaults()},
			route:   provider.Route{Vendor: provider.Anthropic},
			caller:  caller{threshold: cmp.Or(c.header, 10_000)},
			request: request,
			ratio:   cmp.Or(c.ratio, 1),
			record:  store.Record{Ceiling: c.ceiling},
		}
		Equal(t, name, e.budget(), c.want)
	}
}

func TestAnEventsGoalIsAShareOfTheRoomAboveTheFixedPart(t *testing.T) {
	for name, c := range map[string]struct{ fixed, targetShare, newerShare, threshold, target int }{
		"no fixed part":                    {0, 45, 0, 7000, 4500},
		"a fixed part":                     {8000, 45, 0, 9400, 8900},
		"a fixed part over the budget":     {12_000, 45, 0, 10_000, 10_000},
		"an early event leaves room":       {0, 45, 15, 5500, 3800},
		"a high target lifts a threshold":  {0, 80, 0, 8000, 8000},
		"a low target still keeps a share": {0, 1, 15, 5500, 100},
	} {
		threshold, target := budget{tokens: 10_000, fixed: c.fixed, targetShare: c.targetShare}.goal(c.newerShare)
		Equal(t, name+": threshold", threshold, c.threshold)
		Equal(t, name+": target", target, c.target)
	}
}

func TestHigherLimitsAreTriedOnlyUpToWhatIsWorthwhile(t *testing.T) {
	b := budget{tokens: 1000, targetShare: 45}
	for mostTokens, want := range map[int]string{0: "[700 1000]", 1000: "[700 1000]", 2000: "[700 1000 1500 2000]"} {
		Equal(t, fmt.Sprint("up to ", mostTokens), fmt.Sprint(b.limits(mostTokens)), want)
	}
}

func TestACutIsWorthTheCacheIfItFitsOrFreesAFifth(t *testing.T) {
	b := budget{tokens: 1000, bytes: 100, fixed: 200}
	for name, c := range map[string]struct {
		before, after, bytes int
		want                 bool
	}{
		"it fits":                     {1001, 1000, 100, true},
		"over, but a fifth smaller":   {2000, 1600, 100, true},
		"over, and less than a fifth": {2000, 1601, 100, false},
		"the body has too many bytes": {2000, 1999, 101, true},
	} {
		e := exchange{prompt: history.Prompt{Tokens: c.before, Body: make([]byte, c.bytes)}}
		Equal(t, name, e.isWorthwhile(cut{prefix: history.Prefix{Tokens: c.after - b.fixed}}, b), c.want)
	}
}
