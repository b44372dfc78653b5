package agents_test

import (
	"testing"

	"github.com/compactd/compactd/internal/agents"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAppendableHoldsAllThatIsAppended(t *testing.T) {
	t.Parallel()
	const reminder = "<system-reminder>Use tabs.</system-reminder>"
	const context = "[Subdirectory context discovered: src/AGENTS.md]\nUse tabs."
	for _, result := range []string{
		"", "the file", reminder, "\n" + reminder, "the file" + reminder, "the file\r\n\n" + reminder,
		"the file\n" + reminder + "\n\n" + context, "the file\n" + context + "\n\n" + reminder,
		"it quotes " + reminder + " here\n" + reminder,
	} {
		output, want := agents.CutAppended(result)
		end := string(agents.Appendable([]byte(result)))
		rest, got := agents.CutAppended(end)
		Equal(t, "bytes cut from "+result, len(end)-len(rest), len(result)-len(output))
		Equal(t, "segments of "+result, kindsOf(got), kindsOf(want))
	}
}
