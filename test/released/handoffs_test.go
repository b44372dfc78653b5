package released

import (
	"testing"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
)

// sample is a transcript that was made to hold some of what a release can write.
// Its facts are the session's own words, never the release's: a later release may lay them out as it likes.
type sample struct {
	name, format string
	// facts must outlive any compaction that has room for them.
	facts []string
	// untilSummary must outlive a pruning. A summary may stand for them.
	untilSummary []string
}

const (
	standingRule = "Never push to the main branch."
	ruleInResult = "Keep the column order of the export."
	userInResult = "Leave the pear table alone."
	failure      = "column grower_id does not exist"
)

var samples = map[release][]sample{
	v2: {
		{
			name:   "lists",
			format: "anthropic",
			facts: []string{
				releasedGoal, standingRule, ruleInResult, userInResult,
				// Files that were changed or read, the folder that their paths leave out, and a name from one.
				"schema.go", "totals.go", "harvest.go", "/srv/orchard/services/ledger/internal/", "ParseHarvestRow",
				// Commands that passed, failed, were refused and are still running.
				"go test ./ledger", "make migrate", failure, "dropdb orchard_old", "npm run backfill", "bg4417x",
				// A call that may have acted, a lookup, and a fetch with a name from its page.
				"frobnicate_crates", "CR-5521", "G-204", "cheque", "example.com/duty", "CIDER_DUTY_RATE",
				// Another agent's report, a finding beside a call, and a thought.
				"The quince rows are counted twice", "stores crate weights as floats", "settled in another currency",
			},
		},
		{
			name:   "turns",
			format: "anthropic",
			facts:  []string{standingRule, ruleInResult, userInResult, "Pay the growers.", "pay_100x"},
			untilSummary: []string{
				"Half up it is, also for the cider accounts.", "The tables are moved.", "The growers are paid.",
			},
		},
		{
			name:         "digest",
			format:       "chat",
			facts:        []string{marker("ledger-style"), "pay_230x"},
			untilSummary: []string{"Row 11 of the orchard is tallied."},
		},
		{
			name:   "stubs",
			format: "anthropic",
			facts:  []string{marker("grafting"), userInResult, "Edition two.", "make migrate", failure},
		},
		{
			name:   "clipped",
			format: "responses",
			facts:  []string{"Show the log.", "harvest.log"},
		},
	},
}

func TestEveryKindOfNoteIsCarriedOver(t *testing.T) {
	t.Parallel()
	since(t, v2, carryOverSamples)
}

func carryOverSamples(t *testing.T, r release) {
	d := r.load(t)
	d.startWorker(t)
	// The threshold is high and the new calls are few, so that no fact has to go for lack of room.
	const threshold = 30_000
	for _, next := range []sequel{
		{status: client.StatusPruned, threshold: threshold, steps: Work("again", 5, 7000)},
		{status: client.StatusSummarized, threshold: threshold, steps: monologue(35_000)},
	} {
		for _, s := range samples[r] {
			t.Run(s.name+"/"+string(next.status), func(t *testing.T) {
				before := Read(r.stored(t, "transcripts/"+s.name+".compacted.json"))
				Has(t, before.Text(), s.facts...)
				Has(t, before.Text(), s.untilSummary...)

				after := d.compactAgain(t, r, s.name, s.format, next)
				checkFrame(t, after)
				Has(t, after.Text(), s.facts...)
				if next.status == client.StatusPruned {
					Has(t, after.Text(), s.untilSummary...)
				}
			})
		}
	}
}
