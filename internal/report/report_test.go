package report

import (
	"testing"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestABarGivesTheTokensOutsideBlocksToNotes(t *testing.T) {
	result := &client.Result{TokensBefore: 200, Blocks: []client.Block{
		{Kind: "result", TokensAfter: 30},
		{Kind: "result", TokensAfter: 20},
		{Kind: "user", TokensAfter: 10},
	}}
	want := map[string]int{"result": 50, "user": 10, added: 40}
	for _, got := range bar(result, 100, func(b client.Block) int { return b.TokensAfter }) {
		Equal(t, got.Kind, got.Tokens, want[got.Kind])
		Equal(t, got.Kind+" as a share of the input", got.Percent, float64(want[got.Kind])/2)
	}
}

func TestEachPhaseGetsItsShareOfTheSaving(t *testing.T) {
	phases := []client.Phase{{TokensAfter: 75}, {TokensAfter: 45}, {TokensAfter: 50}}
	got := steps(&client.Result{TokensBefore: 100, TokensAfter: 50, Phases: phases})
	for i, want := range []step{{phases[0], 25, 50}, {phases[1], 30, 60}, {phases[2], -5, 0}} {
		Equal(t, "step", got[i], want)
	}
}

func TestThePageSaysWhatHappenedAndKeepsTextAsText(t *testing.T) {
	const markup = "<script>alert(1)</script>"
	for want, block := range map[string]client.Block{
		"<td>kept</td>":               {TokensAfter: 9},
		"<td>shortened by prune</td>": {TokensAfter: 3, Phase: "prune"},
		"<td>removed by prune</td>":   {Phase: "prune"},
	} {
		block.Tool = markup
		block.Excerpt = markup
		page, err := HTML(markup, []*client.Result{{Reason: markup, Blocks: []client.Block{block}}})
		Must(t, err)
		Has(t, string(page), want, "&lt;script&gt;")
		Lacks(t, string(page), "<script", "NaN")
	}
}
