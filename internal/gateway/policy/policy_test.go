package policy

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestLaterRulesOverrideOnlyWhatTheySet(t *testing.T) {
	p, err := Parse(`
		[[rule]]
		share = 5
		[[rule]]
		model = "small-*"
		threshold = 10
		[[rule]]
		tenant = "acme"
		summarizer = "none"
		share = 0
		[[rule]]
		tenant = "acme"
		model = "large"
		share = 50.5`)
	Must(t, err)
	for request, want := range map[string]Settings{
		"zeta large":   {100, "auto", 5},
		"zeta small-2": {10, "auto", 5},
		"acme small-2": {10, "none", 0},
		"acme large":   {100, "none", 50.5},
		"acme larger":  {100, "none", 0},
	} {
		tenant, model, _ := strings.Cut(request, " ")
		Equal(t, request, p.Apply(Settings{100, "auto", 100}, tenant, model), want)
	}
}

func TestABadRuleIsRefusedByName(t *testing.T) {
	for line, want := range map[string]string{
		`tennant = "acme"`:    "rule.tennant is not known",
		`tenant = "a.b"`:      "rule 1: the tenant",
		`threshold = 0`:       "rule 1: threshold",
		`share = 101`:         "rule 1: share",
		`share = nan`:         "rule 1: share",
		`summarizer = "mine"`: "rule 1: summarizer",
		`model = "*-mini"`:    "rule 1: model",
		`share = "5%"`:        "line 2",
	} {
		_, err := Parse("[[rule]]\n" + line)
		Has(t, fmt.Sprint(err), want)
	}
}

func TestALargerShareHoldsASmallerOne(t *testing.T) {
	const sessions = 10_000
	included := map[float64]int{}
	for i := range sessions {
		wasIn := false
		for _, share := range []float64{0, 5, 50, 100} {
			isIn := Settings{Share: share}.Includes(strconv.Itoa(i))
			Equal(t, "that a session has left", wasIn && !isIn, false)
			if wasIn = isIn; isIn {
				included[share]++
			}
		}
	}
	Equal(t, "at 0", included[0], 0)
	Equal(t, "at 5, to the nearest percent", (included[5]+50)/100, 5)
	Equal(t, "at 100", included[100], sessions)
}
