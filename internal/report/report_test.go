package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/offline"
	"github.com/compactd/compactd/internal/pipeline/analysis"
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

func TestOnlyPhasesThatEditShareTheSaving(t *testing.T) {
	phases := []client.Phase{
		{Name: "dedupe", TokensAfter: 90}, {Name: "prune_outputs", TokensAfter: 60},
		{Name: "handoff", TokensAfter: 55}, {Name: "validate", TokensAfter: 50},
	}
	got := steps(&client.Result{TokensBefore: 100, TokensAfter: 50, Phases: phases})
	for i, want := range []step{
		{phases[0], true, 10, 25}, {phases[1], true, 30, 75}, {Phase: phases[2]}, {Phase: phases[3]},
	} {
		Equal(t, "step", got[i], want)
	}
	dropped := steps(&client.Result{TokensBefore: 100, TokensAfter: 100, Phases: phases})
	Equal(t, "saved when the input was returned", dropped[0].Saved, 0)
}

// compact runs the pipeline, with a digest for a summary.
func compact(t *testing.T, body []byte, threshold int) Compaction {
	t.Helper()
	request := client.Request{Transcript: body, Threshold: threshold}
	request.Options = client.Options{Explain: true, Fallback: client.FallbackDigest}
	out, _, err := offline.Compact(t.Context(), request)
	Must(t, err)
	result := &client.Result{Transcript: out.Transcript}
	Must(t, json.Unmarshal([]byte(JSON(out)), result))
	return Compaction{request, result}
}

func TestEachStubStandsBesideWhatItReplaced(t *testing.T) {
	var reads []Step
	for i := range 9 {
		path := fmt.Sprintf("file%d.go", i)
		reads = append(reads, Do(Calling("read_file", path+" "+Prose("same", 900), "path", path)))
	}
	for _, format := range Formats() {
		got, err := describe(compact(t, Render(format, User("Go."), reads), 7000))
		Must(t, err)
		Equal(t, "there are several stubs", len(got.Stubs) > 1, true)
		for _, c := range got.Stubs {
			path, _, _ := strings.Cut(c.Original, " ")
			Has(t, c.Stub, path)
			Has(t, c.Label, path)
		}
	}
}

func TestTextIsCalledMovedOnlyIfTheHandoffQuotesIt(t *testing.T) {
	long := Prose("reply", 100)
	quotes := indexQuotes([]notes.Quote{{Text: "Use Go."}, {Text: long[:100] + "…"}})
	for _, c := range []struct {
		passages []string
		want     string
	}{
		{nil, removed},
		{[]string{"Use Go."}, moved},
		{[]string{"Only the summary covers this."}, removed},
		{[]string{long}, partlyMoved},
		{[]string{"Use Go.", "And this."}, partlyMoved},
	} {
		var passages []analysis.Passage
		for _, text := range c.passages {
			passages = append(passages, analysis.Passage{Quote: notes.Quote{Text: text}})
		}
		Equal(t, fmt.Sprint(c.passages), quotes.fateOf(passages), c.want)
	}
}

func TestThePageShowsTheHandoffAndKeepsTextAsText(t *testing.T) {
	const markup = "</pre><script>alert(1)</script>"
	read := Do(Calling(markup, markup+Prose("r", 3000), "path", markup))
	for want, c := range map[string]Compaction{
		"<td>kept</td>":                   compact(t, Render("chat", User(markup)), 3000),
		`<pre class="stub">`:              compact(t, Render("chat", User("Go."), read, Work("w", 6, 30)), 3000),
		"<td>moved to the handoff by":     compact(t, Render("chat", User(markup), Talk("t", 12, 400)), 3000),
		`tabindex="0">[CONTEXT SUMMARY]:`: compact(t, Render("chat", User(markup), Talk("t", 12, 400)), 3000),
	} {
		page, err := HTML(markup, []Compaction{c})
		Must(t, err)
		Has(t, string(page), want, "&lt;script&gt;")
		Lacks(t, string(page), "<script", "NaN", "ZgotmplZ")
	}
}
