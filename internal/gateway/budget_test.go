package gateway

import (
	"cmp"
	"testing"

	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/store"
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
		Equal(t, name, limits{b.Tokens, b.Bytes, b.TargetShare}, c.want)
	}
}
