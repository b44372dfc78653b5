package gateway

import (
	"slices"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestWithSafeguardsTheUsersTextStaysABlockOfItsOwn(t *testing.T) {
	t.Parallel()
	const rule = "Never push to main."
	for name, hasSafeguards := range map[string]bool{"with": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			s, g := start(t, auto)
			s.agentsModel("anthropic", nil)
			a := newAgent("anthropic", "key").add(Say("Ready."), User(rule), Work("a", 2, 50))
			if hasSafeguards {
				a.body = with(a.body, "safeguards", []any{Object("type", "dangerous_tool_use")})
			}
			for range 2 {
				// The assistant's words need a summary, and the user says little.
				got := a.send(g)
				for i := 0; i < 40 && got.status() != "compacted"; i++ {
					got = a.add(Say(Prose(strings.Repeat("x", i+1), 500)), User("Go on.")).send(g)
				}
				mustBeCut(t, got, a.body)
				Has(t, got.read(), byAgent, rule)
				isInPlace := slices.ContainsFunc(
					Read(got.forwarded).Of("user"),
					func(p Piece) bool { return p.Text == rule },
				)
				Equal(t, "that the text is in place", isInPlace, hasSafeguards)
			}
		})
	}
}
