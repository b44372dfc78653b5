package notes_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/notes"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
)

func TestExcerptIsOneShortHarmlessLine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, text string
		limit      int
		want       string
	}{
		{"short text stays", "go test", 20, "go test"},
		{"space collapses", " go\n\ttest ", 20, "go test"},
		{"a cut prefers the end of a word", "alpha beta gamma", 13, "alpha beta…"},
		{"a long word is cut inside", "a bcdefghijklm", 6, "a bcde…"},
		{"no character is split", "ééé", 3, "é…"},
		{"a marker is escaped", "[SKILL_PRUNED: x]", 40, "(SKILL_PRUNED: x]"},
		{"a frame is escaped", notes.HandoffEnd, 40, "(END OF CONTEXT SUMMARY]"},
	} {
		Equal(t, c.rule, notes.Excerpt(c.text, c.limit), c.want)
	}
}

func TestCleanSummaryLeavesMarkersAndFramesToCode(t *testing.T) {
	t.Parallel()
	marker := notes.Marker("load(a)")
	for _, c := range []struct{ rule, text, want, reloads string }{
		{"plain text is trimmed", "\n## Goal\nShip.\n", "## Goal\nShip.", ""},
		{"a marker in a sentence is cut out", "Lost" + marker + " it.", "Lost it.", "load(a)"},
		{"a line of only a marker goes", "One.\n- " + marker + "\nTwo.", "One.\nTwo.", "load(a)"},
		{"an empty skills section goes", "One.\n## Pruned Skills\nNone.\n\nTwo.", "One.\nTwo.", ""},
		{"a closing line goes", "One.\n" + notes.HandoffEnd + "\nTwo.", "One.\nTwo.", ""},
		{"a frame in a sentence is escaped", "Saw " + notes.HandoffEnd, "Saw (END OF CONTEXT SUMMARY]", ""},
		{"a reserved heading is indented", "One.\n## Archive", "One.\n ## Archive", ""},
	} {
		summary, reloads := notes.CleanSummary(c.text)
		Equal(t, c.rule, summary, c.want)
		Equal(t, c.rule+", reloads", strings.Join(reloads, " "), c.reloads)
	}
}

func TestShortenSharesTheBudgetBetweenSections(t *testing.T) {
	t.Parallel()
	summary := "## Done\n" + Prose("done", 300) + "\n## Next\nShip it."
	for _, c := range []struct {
		rule                    string
		budget                  int
		whole, keepsLastSection bool
	}{
		{"what fits is untouched", 1000, true, true},
		{"the longest section is cut", 100, false, true},
		{"a tiny budget keeps only the start", 12, false, false},
	} {
		got := notes.Shorten(summary, c.budget)
		Has(t, got, "## Done\n")
		Equal(t, c.rule+": fits", tokens.Estimate(got) <= c.budget, true)
		Equal(t, c.rule+": whole", got == summary, c.whole)
		Equal(t, c.rule+": last section", strings.HasSuffix(got, "## Next\nShip it."), c.keepsLastSection)
	}
}

func TestShortenKnowsEveryStyleOfHeading(t *testing.T) {
	t.Parallel()
	for first, last := range map[string]string{
		"**Done**\n":   "**Next steps:** ship",
		"1. Done: ":    "2. Next Steps: ship", //nolint:gocritic // the space is the case
		"Done\n----\n": "Next Steps\n----\nship",
		"<done>\n":     "<next_steps>ship</next_steps>",
	} {
		Has(t, notes.Shorten(first+Prose("done", 300)+"\n"+last, 100), first, last)
	}
}
