package released

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// releasedGoal is the summary in the releases' handoffs.
const releasedGoal = "Move the orchard ledger to the new schema"

// formats are those that each release could compact.
var formats = map[release][]string{
	v1: {"chat", "anthropic", "responses"},
	v2: {"chat", "anthropic", "responses", "gemini"},
}

// transcripts names all that the release compacted.
func (r release) transcripts(t *testing.T) (names []string) {
	t.Helper()
	files, err := os.ReadDir(r.path("transcripts"))
	Must(t, err)
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".compacted.json"); ok {
			names = append(names, name)
		}
	}
	return names
}

// canonical makes two encodings of the same JSON equal.
func canonical(t *testing.T, data []byte) string {
	t.Helper()
	var value any
	Must(t, json.Unmarshal(data, &value))
	return JSON(value)
}

func TestArchivedTranscriptsAreRestoredAndRecalled(t *testing.T) {
	t.Parallel()
	since(t, v1, restoreAndRecall)
}

func restoreAndRecall(t *testing.T, r release) {
	d := r.load(t)
	reference := regexp.MustCompile(`recall (\d{18}:\d+([.-]\d+)?)`)
	results := 0
	for _, name := range r.transcripts(t) {
		t.Run(name, func(t *testing.T) {
			compacted := r.stored(t, "transcripts/"+name+".compacted.json")
			original := r.stored(t, "transcripts/"+name+".original.json")
			restored, err := d.Restore(rig.Context(t), compacted)
			Must(t, err)
			Equal(t, "restored to the original", canonical(t, restored) == canonical(t, original), true)

			matches := reference.FindAllStringSubmatch(string(compacted), -1)
			Equal(t, "it has references", len(matches) > 0, true)
			for _, match := range matches {
				text, err := d.Recall(rig.Context(t), match[1])
				Must(t, err)
				if !strings.HasPrefix(match[2], ".") {
					Has(t, text, "[message ")
					continue
				}
				results++
				text, _, _ = strings.Cut(text, "\nAn attachment: ") // a note stands for what is not text
				Has(t, "\n"+Read(original).Text("result")+"\n", "\n"+text+"\n")
			}
		})
	}
	Equal(t, "some results were recalled", results > 0, true)
}

// monologue is conversation, which needs a summary. It adds no long user
// messages, which would compete with the old ones for room.
func monologue(words int) []Step {
	return Script(Say(Prose("monologue", words)), User("And then?"), Work("again", 2, 10))
}

func TestCompactedTranscriptsCompactAgain(t *testing.T) {
	t.Parallel()
	since(t, v1, compactEachFormatAgain)
}

func compactEachFormatAgain(t *testing.T, r release) {
	d := r.load(t)
	d.startWorker(t)
	for _, next := range []sequel{
		{status: client.StatusPruned, threshold: 8000, steps: Work("again", 14, 500)},
		{status: client.StatusSummarized, threshold: 8000, steps: monologue(9600)},
	} {
		for _, format := range formats[r] {
			t.Run(format+"/"+string(next.status), func(t *testing.T) {
				checkPromises(t, Read(r.stored(t, "transcripts/"+format+".compacted.json")))
				checkPromises(t, d.compactAgain(t, r, format, format, next))
			})
		}
	}
}

// sequel is how a session goes on, and how its next compaction must end.
type sequel struct {
	steps     []Step
	threshold int
	status    client.Status
}

// compactAgain continues a transcript that the release compacted, and has today's worker compact it.
func (d deployment) compactAgain(t *testing.T, r release, name, format string, next sequel) Reading {
	t.Helper()
	compacted := r.stored(t, "transcripts/"+name+".compacted.json")
	original := r.stored(t, "transcripts/"+name+".original.json")
	steps := Script(Say("Going on."), User("Keep going."), next.steps)
	result, err := d.Compact(rig.Context(t), client.Request{
		Transcript: Continue(format, compacted, "e", steps),
		Threshold:  next.threshold,
		Target:     next.threshold * 7 / 8,
		Options:    client.Options{Archive: true},
	})
	Must(t, err)
	Equal(t, "status", result.Status, next.status)

	// Today's restore point must lead back through all of the release's.
	restored, err := d.Restore(rig.Context(t), result.Transcript)
	Must(t, err)
	want := Continue(format, original, "e", steps)
	Equal(t, "restored to the original", canonical(t, restored) == canonical(t, want), true)
	return Read(result.Transcript)
}

// checkPromises requires what any release must carry over, however it words and orders the rest.
func checkPromises(t *testing.T, transcript Reading) {
	t.Helper()
	checkFrame(t, transcript)
	Has(t, transcript.Text(), marker("ledger-style"), releasedGoal, "refund_order")
}

// checkFrame requires the parts that all the made-up sessions share, and a transcript that a provider would take.
func checkFrame(t *testing.T, transcript Reading) {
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
	Has(t, text, marker("audit"))
	Has(t, text, "Check the totals with ledger-style (in_progress)", "Tell the growers (pending)")
	Has(t, text, "Migrate the ledger, and never touch the 2019 rows.", "Round every total half up.")
	Has(t, text, "A-17", "re_77aa")
	checkValid(t, transcript)
}

func marker(skill string) string {
	return "[SKILL_PRUNED: content lost in compression; reload with skill_view(name='" + skill + "')]"
}

func checkValid(t *testing.T, transcript Reading) {
	t.Helper()
	for flaw, count := range transcript.Flaws() {
		Equal(t, flaw, count, 0)
	}
}
