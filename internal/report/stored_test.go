package report

import (
	"testing"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAStoredResultListsOnlyWhatChanged(t *testing.T) {
	const notExplained = "did not set the option explain"
	kept := client.Block{Message: 1, Kind: "user", TokensBefore: 2, TokensAfter: 2, Excerpt: "Go."}
	cut := client.Block{
		Message: 3, Tool: "bash", Kind: "result", TokensBefore: 900, TokensAfter: 20,
		Phase: "prune_outputs", Excerpt: "ok\x1b[2J",
	}
	for name, c := range map[string]struct {
		blocks     []client.Block
		has, lacks []string
	}{
		"no blocks": {nil, []string{"There is no handoff.", notExplained}, nil},
		"one kept and one cut": {
			[]client.Block{kept, cut},
			[]string{`message 3, bash result: 900 to 20 tokens by prune_outputs: "ok\x1b[2J"`},
			[]string{"message 1", notExplained},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := Text(&client.Result{Transcript: Render("chat", User("Go.")), Format: "chat", Blocks: c.blocks})
			Must(t, err)
			Has(t, text, c.has...)
			Lacks(t, text, c.lacks...)
		})
	}
}
