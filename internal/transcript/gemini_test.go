package transcript_test

import (
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestGeminiIsDetectedAndTakesAddedText(t *testing.T) {
	t.Parallel()
	ask := turn("user", geminiText)
	rest := `"contents":` + list(ask) + `}`
	written := `"contents":[{"role":"user","parts":[{"text":"first"},{"text":"hi"}]}]}`
	for in, want := range map[string]string{
		`{"systemInstruction":{"parts":[{"text":"s"}]},` + rest: `{"systemInstruction":{"parts":` +
			`[{"text":"s"},{"text":"rule"}]},` + written,
		`{"system_instruction":{"parts":{"text":"s"}},` + rest: `{"system_instruction":{"parts":` +
			`[{"text":"s"},{"text":"rule"}]},` + written,
		`{"systemInstruction":"s",` + rest: `{"systemInstruction":"s\n\nrule",` + written,
	} {
		Equal(t, in, string(parse(t, in).Edit().Encode(transcript.Layout{System: "rule", First: "first"})), want)
	}
	for _, in := range []string{list(ask), list(ask, turn("model", geminiText)), `[{"parts":[{"text":"hi"}]}]`} {
		Equal(t, in, parse(t, in).Format, transcript.Gemini)
	}
}

func TestAGeminiResponseReadsAsItsTextAndIsStubbedAsAnObject(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ member, response, text, stub string }{
		{"functionResponse", `{"output":"r"}`, "r", `{"output":"stub"}`},
		{"function_response", `{"result":"r"}`, "r", `{"output":"stub"}`},
		{"functionResponse", `{"rows": 7}`, `{"rows":7}`, `{"output":"stub"}`},
		{"functionResponse", `{"rows":7,"error":null}`, `{"rows":7,"error":null}`, `{"output":"stub"}`},
		{"functionResponse", `{"error":"no"}`, "no", `{"error":"stub"}`},
		{"functionResponse", `{"error":{"code":5}}`, `{"error":{"code":5}}`, `{"error":"stub"}`},
	} {
		body := func(response string) string {
			part := `{"text":null,"` + c.member + `":{"name":"a","response":` + response + `}}`
			return contents(turn("model", geminiCall), turn("user", part))
		}
		parsed := parse(t, body(c.response))
		edits := parsed.Edit()
		Equal(t, "text", lastBlock(parsed).Text(), c.text)
		edits.Replace(lastBlock(parsed), "stub")
		Equal(t, "written", string(edits.Encode(transcript.Layout{})), body(c.stub))
		Equal(t, "read back", lastBlock(parse(t, body(c.stub))).Text(), "stub")
	}
}

func TestGeminiPairsByToolAndThenByID(t *testing.T) {
	t.Parallel()
	call := func(name, id string) string { return `{"functionCall":{"name":"` + name + `","id":"` + id + `"}}` }
	answer := func(name, id string) string { return `{"functionResponse":{"name":"` + name + `","id":"` + id + `"}}` }
	parsed := parse(t, contents(
		turn("model", call("a", "1"), call("a", "2"), call("b", ""), call("c", "3")),
		turn("user", answer("c", ""), answer("b", "made up"), answer("a", "2"), answer("a", "1"))))
	for i, b := range parsed.Rows[1].Blocks {
		Equal(t, "the call", b.Pair.Index, 3-i)
	}
}
