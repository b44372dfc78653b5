package summary_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/summary"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestSettledLinesComeFirstInTheirSections(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ earlier, written, want string }{
		"what tells of the present is written anew": {
			"## Goal\nold\n## Decisions\n- a\n## Next Steps\n- old", "## Goal\nnew\n## Decisions\n- b",
			"## Goal\nnew\n## Decisions\n- a\n- b",
		},
		"a repeated line comes once":  {"## Done\n- a", "## Done\n- b\n- a", "## Done\n- a\n- b"},
		"None is no line":             {"## Done\n- a\n## Files\nNone.", "## Done\n- None", "## Done\n- a"},
		"a section that was left out": {"## Errors\n- a", "## Goal\nnew", "## Goal\nnew\n## Errors\n- a"},
		"headings in another style": {
			"**Key decisions:**\n- a\nGoal: old", "Decisions: b", "Decisions:\n- a\nb",
		},
		"a bullet that reads like a heading": {
			"## Done\n- Goal: met\n* Goal: met again\n- b", "## Done\n- c",
			"## Done\n- Goal: met\n* Goal: met again\n- b\n- c",
		},
		"a quoted line that reads like one": {
			"## Errors\n- lint said:\n  file: a.go\n  goal: none set", "## Errors\n- b",
			"## Errors\n- lint said:\n  file: a.go\n  goal: none set\n- b",
		},
		"numbered headings": {"1. Goal: old\n2. Done: a", "1. Goal: new\n2. Done: b", "1. Goal:\nnew\n2. Done:\na\nb"},
		"a new entry keeps a detail that an old one has too": {
			"## Files\n- a.go\n  - added a test", "## Files\n- b.go\n  - added a test",
			"## Files\n- a.go\n  - added a test\n- b.go\n  - added a test",
		},
		"a repeated entry goes with its details": {
			"## Files\n- a.go\n  - added a test", "## Files\n- a.go\n  - added a test\n- b.go",
			"## Files\n- a.go\n  - added a test\n- b.go",
		},
		"a new detail stays under its own entry": {
			"## Files\n- a.go\n  - one\n- b.go", "## Files\n- a.go\n  - two",
			"## Files\n- a.go\n  - one\n- b.go\n- a.go\n  - two",
		},
		"a section that was not asked for": {"## Done\n- a\n## Notes\n- old", "## Done\n- b", "## Done\n- a\n- b"},
		"no earlier summary":               {"", "## Goal\nNone", "## Goal\nNone"},
	} {
		Equal(t, name, summary.SettledIn(c.earlier, 1000).AddTo(c.written), c.want)
	}
}

func TestASectionIsSettledWholeOrLeftToTheModel(t *testing.T) {
	t.Parallel()
	earlier := "## Done\n" + Prose("d", 20) + "\n## Errors\n" + Prose("e", 200) + "\n## Decisions\n" + Prose("c", 50)
	for room, want := range map[int]string{
		1000: "Decisions Done Errors", 150: "Decisions Done", 70: "Decisions", 5: "",
	} {
		settled := summary.SettledIn(earlier, room)
		Equal(t, "sections", strings.Join(settled.Headings(), " "), want)
		Equal(t, "they fit", settled.Tokens() <= room, true)
	}
}
