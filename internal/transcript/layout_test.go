package transcript_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestRowsWithRulesForTheirPlaceKeepThem(t *testing.T) {
	t.Parallel()
	u, a := user, assistant
	note := func(text string) string { return say("system", text) }
	tools, trigger := item("additional_tools"), item("compaction_trigger")
	added := `{"type":"message","role":"user","content":[{"type":"input_text","text":"new"}]}`
	for _, c := range []struct {
		rule, input string
		remove      []int
		layout      transcript.Layout
		want        string
	}{
		{"a stranded system row moves forward", messages(u("1"), note("n"), a("2"), u("3"), a("4")), []int{2},
			transcript.Layout{}, messages(u(`1\n\n3`), note("n"), a("4"))},
		{"system rows that meet merge", messages(u("1"), note("m"), a("2"), u("3"), note("n")), []int{2, 3},
			transcript.Layout{}, messages(u("1"), note(`m\n\nn`))},
		{"settings survive a merge", messages(u("1"), note("n"), a("2"), u("3"), effortRow), []int{2, 3},
			transcript.Layout{}, messages(u("1"), `{"role":"system","content":"n","output_config":{"effort":"low"}}`)},
		{"empty content stays a list", messages(u("1"), effortRow, a("2"), u("3"), effortRow), []int{2, 3},
			transcript.Layout{}, messages(u("1"), effortRow)},
		{"the snapshot precedes a last system row", messages(u("1"), note("n")), nil,
			transcript.Layout{Last: "new"}, messages(u(`1\n\nnew`), note("n"))},
		{"the snapshot precedes the trigger", input(u("1"), a("2"), trigger), nil,
			transcript.Layout{Last: "new"}, input(u("1"), a("2"), added, trigger)},
		{"and a waiting call before it", input(u("1"), callItem, trigger), nil,
			transcript.Layout{Last: "new"}, input(u(`1\n\nnew`), callItem, trigger)},
		{"the handoff follows the tools", input(tools, u("1"), a("2")), []int{1},
			transcript.Layout{First: "new"}, input(tools, added, a("2"))},
		{"the rule goes into a message", input(note("s"), tools, u("1")), nil,
			transcript.Layout{System: "new"}, input(note(`s\n\nnew`), tools, u("1"))},
	} {
		parsed := parse(t, c.input)
		edits := parsed.Edit()
		for _, row := range c.remove {
			edits.Remove(parsed.Rows[row].Blocks[0])
		}
		Equal(t, c.rule, string(edits.Encode(c.layout)), c.want)
	}
}

// session is a format's rows for random sessions. Each "#" becomes a number that no other row has.
type session struct {
	body func(...string) string
	ask  string
	// steps start with the assistant, and leave it to speak next.
	steps      [][]string
	start, end []string
}

func sessions() map[string]session {
	ask, reply, note := user("ask"), assistant("reply"), say("system", "keep#;")
	use, done := parts("assistant", thinking, toolUse), parts("user", toolResult)
	const withID = `{"type":"function_call","id":"f","call_id":"a"}`
	geminiAsk := turn("user", geminiText)
	return map[string]session{
		"anthropic": {body: messages, ask: ask, end: []string{reply}, steps: [][]string{
			{reply, ask}, {reply, ask, note}, {use, done}, {use, done, note}, {use, done, effortRow},
			{reply, ask, parts("system", `{"type":"tool_addition","name":"keep#;"}`)},
			{parts("assistant", textPart, `{"type":"new","is":"keep#;"}`), ask},
		}},
		"responses": {
			body: input, ask: ask, start: []string{item("additional_tools")}, end: []string{item("compaction_trigger")},
			steps: [][]string{
				{reply, ask}, {reasoningItem, withID, outputItem}, {note}, {reasoningItem, item("web_search_call")},
				{`{"type":"configuration_update","is":"keep#;"}`},
				{reasoningItem, `{"type":"new_call","id":"keep#;"}`},
				{`{"type":"shell_call","call_id":"s"}`, `{"type":"shell_call_output","call_id":"s","output":[]}`},
			}},
		"chat": {body: list, ask: ask, end: []string{calls("a")}, steps: [][]string{
			{reply, ask}, {encryptedStep, result("a")}, {reply, ask, note},
		}},
		"gemini": {body: contents, ask: geminiAsk, end: []string{turn("model", geminiCall)}, steps: [][]string{
			{turn("model", geminiText), geminiAsk}, {turn("model", `{"new":"keep#;"}`), geminiAsk},
			{turn("model", geminiCall, geminiCall), turn("user", geminiResponse, geminiResponse)},
		}},
	}
}

func (s session) generate(random *rand.Rand) string {
	rows := append(slices.Clone(s.start), s.ask)
	for range random.IntN(10) {
		rows = append(rows, s.steps[random.IntN(len(s.steps))]...)
	}
	if random.IntN(2) == 0 {
		rows = append(rows, s.end...)
	}
	for i := range rows {
		rows[i] = strings.ReplaceAll(rows[i], "#", fmt.Sprint(i))
	}
	return s.body(rows...)
}

func TestRemovingAnyRoundsAddsNoFlaw(t *testing.T) {
	t.Parallel()
	for format, s := range sessions() {
		for seed := range uint64(1500) {
			random := rand.New(rand.NewPCG(seed, 0))
			in := s.generate(random)
			parsed := parse(t, in)
			edits := parsed.Edit()
			flaws := parsed.Flaws()
			for _, round := range parsed.Rounds {
				if random.IntN(2) == 0 || parsed.Rows[round.From].Role == transcript.RoleSystem {
					continue
				}
				for _, b := range parsed.BlocksOf(round) {
					edits.Remove(b)
				}
			}
			layout := transcript.Layout{First: "handoff", Last: []string{"", "snapshot"}[random.IntN(2)]}
			out := string(edits.Encode(layout))
			for flaw, count := range parse(t, out).Flaws() {
				if count > flaws[flaw] {
					t.Fatalf("%s, seed %d: %s\n%s\n%s", format, seed, flaw, in, out)
				}
			}
			for row := range parsed.Rows {
				kept := fmt.Sprintf("keep%d;", row)
				Equal(t, kept+" in "+out, strings.Count(out, kept), strings.Count(in, kept))
			}
		}
	}
}
