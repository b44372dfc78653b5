package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func parse(t *testing.T, text string) *transcript.Transcript {
	t.Helper()
	parsed, err := transcript.Parse([]byte(text), "")
	Must(t, err)
	parsed.Measure()
	return parsed
}

func TestAnEditKeepsEveryOtherByte(t *testing.T) {
	t.Parallel()
	in := `{ "n": 1.50, "messages": [
	  {"role": "System", "content": "caf\u00e9 \ud83d"},
	  {"content": "hi \/", "role": "user", "api_content": "hi!", "x": {"b": 1e3, "a": null}},
	  {"role": "assistant", "content": null, "tool_calls": [
	    {"id": "1", "function": {"name": "f", "arguments": "{broken"}, "extra_content": {"sig": "s"}}]},
	  {"role": "tool", "tool_call_id": "1", "content": "LONG", "mine": [ 1 ]}
	], "z": "<>" }` + "\n"
	parsed := parse(t, in)
	edits := parsed.Edit()
	Equal(t, "with no edit", string(edits.Encode(transcript.Layout{})), in)

	edits.Replace(parsed.Blocks[3], "short")
	want := strings.NewReplacer(
		`"LONG"`, `"short"`,
		`\ud83d"`, `\ud83d\n\nrule"`,
		`"hi \/"`, `"first\n\nhi \/"`,
		`, "api_content": "hi!"`, "",
	).Replace(in)
	Equal(t, "with edits", string(edits.Encode(transcript.Layout{System: "rule", First: "first"})), want)
}

func TestTextLeftByARemovedCallMovesIntoTheNextAssistantRow(t *testing.T) {
	t.Parallel()
	parsed := parse(t, `[{"role":"user","content":"go"},`+
		`{"role":"assistant","content":"one","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]},`+
		`{"role":"tool","tool_call_id":"1","content":"r"},`+
		`{"role":"assistant","content":"two","reasoning_content":"why"}]`)
	edits := parsed.Edit()
	edits.Remove(parsed.Blocks[2])
	edits.Remove(parsed.Blocks[3])
	edits.Remove(parsed.Blocks[4])
	Equal(
		t,
		"output",
		string(edits.Encode(transcript.Layout{})),
		`[{"role":"user","content":"go"},{"role":"assistant","content":"one\n\ntwo","reasoning_content":""}]`,
	)
}

func TestCallsPairByPositionAsWellAsByID(t *testing.T) {
	t.Parallel()
	parsed := parse(t, list(
		calls("a"), user("hi"), // never answered
		calls("a", "a"), result("a"), result("a"), // one id twice
		calls("b", "c"), result(""), result(""), // results without ids
	))
	var answered []int
	for _, b := range parsed.Blocks {
		if b.Kind == transcript.Result {
			answered = append(answered, b.Pair.Index)
		}
	}
	Equal(t, "the blocks answered", fmt.Sprint(answered), "[2 3 6 7]")
	Equal(t, "rounds", len(parsed.Rounds), 4)
}

func TestBadInputNamesItsCauseAndPlace(t *testing.T) {
	t.Parallel()
	tooManyParts := `[{"role":"user","content":[` + strings.Repeat(`"",`, transcript.MaxBlocks) + `""]}]`
	for input, want := range map[string]string{
		" \n":                                    "empty",
		"[\n{\"role\":\"user\",\"content\":\"hi": "line 2, column 29: the JSON is cut off",
		"[{\"role\":\"user\"},\n]":               "line 2, column 1: invalid JSON",
		`[] []`:                                  "more text follows",
		`[]`:                                     "no messages",
		`{"model":"m"}`:                          "no messages",
		`[{"role":"user"},7]`:                    "message 2 is not a JSON object",
		`[{"role":"user"},{"content":"x"}]`:      `message 2, read as chat: it has no "role"`,
		`[{"role":"robot"}]`:                     `"robot"`,
		`[{"role":"user","content":5}]`:          `"content" must be`,
		`{"previous_response_id":"r","input":[{}]}`:                 "previous_response_id",
		strings.Repeat("[", 10_001):                                 "deeper than the limit of 10000",
		"[" + strings.Repeat("{},", transcript.MaxMessages) + "{}]": "more than 500000 messages",
		tooManyParts: "more than 750000 blocks",
	} {
		_, err := transcript.Parse([]byte(input), "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", input, err, want)
		}
	}
}
