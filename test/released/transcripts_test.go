package released

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// releasedGoal is the summary in the release's handoffs.
const releasedGoal = "Move the orchard ledger to the new schema"

// canonical makes two encodings of the same JSON equal.
func canonical(t *testing.T, data []byte) string {
	t.Helper()
	var value any
	Must(t, json.Unmarshal(data, &value))
	return JSON(value)
}

func TestArchivedTranscriptsAreRestoredAndRecalled(t *testing.T) {
	t.Parallel()
	d := load(t)
	reference := regexp.MustCompile(`recall (\d{18}:\d+([.-]\d+)?)`)
	for _, name := range []string{"chat", "anthropic", "responses", "large"} {
		t.Run(name, func(t *testing.T) {
			compacted := stored(t, "transcripts/"+name+".compacted.json")
			original := stored(t, "transcripts/"+name+".original.json")
			restored, err := d.Restore(rig.Context(t), compacted)
			Must(t, err)
			Equal(t, "restored to the original", canonical(t, restored) == canonical(t, original), true)

			results := 0
			for _, match := range reference.FindAllStringSubmatch(string(compacted), -1) {
				text, err := d.Recall(rig.Context(t), match[1])
				Must(t, err)
				if !strings.HasPrefix(match[2], ".") {
					Has(t, text, "[message ")
					continue
				}
				results++
				Has(t, "\n"+Read(original).Text("result")+"\n", "\n"+text+"\n")
			}
			Equal(t, "some results were recalled", results > 0, true)
		})
	}
}

// monologue is conversation, which needs a summary. It adds no long user
// messages, which would compete with the old ones for room.
func monologue() []Step {
	return Script(Say(Prose("monologue", 9600)), User("And then?"), Work("again", 2, 10))
}

func TestCompactedTranscriptsCompactAgain(t *testing.T) {
	t.Parallel()
	d := load(t)
	d.startWorker(t)
	for status, more := range map[client.Status][]Step{
		client.StatusPruned:     Work("again", 14, 500),
		client.StatusSummarized: monologue(),
	} {
		for _, format := range []string{"chat", "anthropic", "responses"} {
			t.Run(format+"/"+string(status), func(t *testing.T) {
				compacted := stored(t, "transcripts/"+format+".compacted.json")
				checkPromises(t, Read(compacted))
				steps := Script(Say("Going on."), User("Keep going."), more)
				result, err := d.Compact(rig.Context(t), client.Request{
					Transcript: Continue(format, compacted, "e", steps),
					Threshold:  8000,
					Target:     7000,
					Options:    client.Options{Archive: true},
				})
				Must(t, err)
				Equal(t, "status", result.Status, status)
				checkPromises(t, Read(result.Transcript))

				// Today's restore point must lead back through both of the release's.
				restored, err := d.Restore(rig.Context(t), result.Transcript)
				Must(t, err)
				want := Continue(format, stored(t, "transcripts/"+format+".original.json"), "e", steps)
				Equal(t, "restored to the original", canonical(t, restored) == canonical(t, want), true)
			})
		}
	}
}

// checkPromises requires what any release must carry over, however it words and orders the rest.
func checkPromises(t *testing.T, transcript Reading) {
	t.Helper()
	text := transcript.Text()
	for _, once := range []string{
		"[CONTEXT SUMMARY]:",
		"[END OF CONTEXT SUMMARY]",
		"## Skill Safety Rule",
		"[Your active task list was preserved across context compression]",
	} {
		Equal(t, "count of "+once, strings.Count(text, once), 1)
	}
	const marker = "[SKILL_PRUNED: content lost in compression; reload with "
	Has(t, text, marker+"skill_view(name='ledger-style')]", marker+"skill_view(name='audit')]")
	Has(t, text, "Check the totals with ledger-style (in_progress)", "Tell the growers (pending)")
	Has(t, text, releasedGoal)
	Has(t, text, "Migrate the ledger, and never touch the 2019 rows.", "Round every total half up.")
	Has(t, text, "refund_order", "A-17", "re_77aa")
	for flaw, count := range transcript.Flaws() {
		Equal(t, flaw, count, 0)
	}
}
