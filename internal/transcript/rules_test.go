package transcript_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"maps"
	"slices"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func list(rows ...string) string   { return "[" + strings.Join(rows, ",") + "]" }
func say(role, text string) string { return `{"role":"` + role + `","content":"` + text + `"}` }
func user(text string) string      { return say("user", text) }
func assistant(text string) string { return say("assistant", text) }
func parts(role string, content ...string) string {
	return `{"role":"` + role + `","content":` + list(content...) + `}`
}
func result(id string) string { return `{"role":"tool","tool_call_id":"` + id + `","content":"r"}` }

// calls is a Chat row with one call for each id. A call's tool is named after its id.
func calls(ids ...string) string {
	var all []string
	for _, id := range ids {
		all = append(all, `{"id":"`+id+`","function":{"name":"`+id+`"}}`)
	}
	return `{"role":"assistant","tool_calls":` + list(all...) + `}`
}

const (
	toolUse       = `{"type":"tool_use","id":"a","name":"a","input":{}}`
	toolResult    = `{"type":"tool_result","tool_use_id":"a","content":"r"}`
	textPart      = `{"type":"text","text":"hi"}`
	thinking      = `{"type":"thinking","thinking":"hm"}`
	reasoningItem = `{"type":"reasoning","summary":[]}`
	callItem      = `{"type":"function_call","call_id":"a","name":"a"}`
	outputItem    = `{"type":"function_call_output","call_id":"a","output":"r"}`
)

func TestTheFormatIsDetectedByWhatOnlyItHas(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, input string
		want        transcript.Format
	}{
		{"plain text", list(user("hi")), transcript.Chat},
		{"a system member", `{"system":"s","messages":` + list(user("hi")) + `}`, transcript.Anthropic},
		{"a tool_use part", list(parts("assistant", toolUse)), transcript.Anthropic},
		{"thinking alone", list(parts("assistant", thinking)), transcript.Anthropic},
		{"thinking through a gateway", list(parts("assistant", thinking), calls("a")), transcript.Chat},
		{"an input member", `{"input":` + list(user("hi")) + `}`, transcript.Responses},
		{"an item with no role", list(user("hi"), callItem), transcript.Responses},
	} {
		Equal(t, c.name, parse(t, c.input).Format, c.want)
	}
}

func TestANamedFormatIsEnforced(t *testing.T) {
	t.Parallel()
	for format, want := range map[transcript.Format]string{
		"cohere":             `the format is "cohere"; use chat, anthropic, responses, gemini or converse`,
		transcript.Anthropic: "message 1, read as anthropic: it holds a Chat Completions tool call",
		transcript.Chat:      "message 2, read as chat: it holds an Anthropic tool block",
	} {
		_, err := transcript.Parse([]byte(list(calls("a"), parts("user", toolResult))), format)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", format, err, want)
		}
	}
}

func TestARoundHoldsCallsWithTheirResults(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, input, rounds string
		unfinished          bool
	}{
		{"plain messages", list(assistant("a"), user("q")), "[{0 1} {1 2}]", false},
		{"a prefill", list(user("q"), assistant("a")), "[{0 1} {1 2}]", true},
		{"results in any order", list(calls("a", "b"), result("b"), result("a")), "[{0 3}]", false},
		{"a missing result", list(calls("a", "b"), result("a")), "[{0 2}]", true},
		{"a late result joins rounds", list(calls("a"), user("q"), result("a")), "[{0 3}]", false},
		{"an abandoned call", list(calls("a"), user("q")), "[{0 1} {1 2}]", false},
		{"a result in a user row", list(parts("assistant", toolUse), parts("user", toolResult)), "[{0 2}]", false},
		{"the items of one turn", list(user("q"), reasoningItem, callItem, outputItem), "[{0 1} {1 4}]", false},
		{"reasoning at the end", list(user("q"), reasoningItem), "[{0 1} {1 2}]", true},
	} {
		parsed := parse(t, c.input)
		Equal(t, c.name, fmt.Sprint(parsed.Rounds), c.rounds)
		Equal(t, c.name+": unfinished", parsed.Unfinished(), c.unfinished)
	}
}

func TestEachFlawIsFoundAlone(t *testing.T) {
	t.Parallel()
	for want, input := range map[string]string{
		"":                                       list(say("system", "s"), user("q"), calls("a"), result("a")),
		"an opening turn that is not the user's": list(assistant("a")),
		"two rows of one role side by side":      list(user("q"), user("q")),
		"a call without its result":              list(user("q"), calls("a")),
		"a result without its call":              list(user("q"), result("a")),
		"an empty text block":                    list(parts("user", `{"type":"text","text":""}`)),
		"an empty message":                       list(user("")),
		"a result after text in its row": list(
			user("q"), parts("assistant", toolUse), parts("user", textPart, toolResult),
		),
	} {
		flaws := slices.Sorted(maps.Keys(parse(t, input).Flaws()))
		Equal(t, input, strings.Join(flaws, "; "), want)
	}
}

func TestAddedTextGoesWhereAProviderAcceptsIt(t *testing.T) {
	t.Parallel()
	first := transcript.Layout{First: "hi"}
	last := transcript.Layout{Last: "hi"}
	for _, c := range []struct {
		name        string
		layout      transcript.Layout
		input, want string
	}{
		{"first opens the user's row", first, list(user("q")), list(user(`hi\n\nq`))},
		{"first skips a greeting", first, list(assistant("a"), user("q")), list(assistant("a"), user(`hi\n\nq`))},
		{"first gets a row if need be", first, list(assistant("a")), list(user("hi"), assistant("a"))},
		{"last ends the user's row", last, list(user("q")), list(user(`q\n\nhi`))},
		{"last follows results", last, list(calls("a"), result("a")), list(calls("a"), result("a"), user("hi"))},
		{"last precedes a waiting call", last, list(user("q"), calls("a")), list(user(`q\n\nhi`), calls("a"))},
		{
			"results stay first in their row", first,
			list(parts("user", toolResult)), list(parts("user", toolResult, textPart)),
		},
		{
			"a system prompt outside the list", transcript.Layout{System: "hi"},
			`{"messages":` + list(user("q")) + `,"system":"s"}`,
			`{"messages":` + list(user("q")) + `,"system":"s\n\nhi"}`,
		},
	} {
		Equal(t, c.name, string(parse(t, c.input).Edit().Encode(c.layout)), c.want)
	}
}

func TestMediaIsEstimatedByItsSize(t *testing.T) {
	t.Parallel()
	imageAt := func(url string) string { return `{"type":"image_url","image_url":{"url":"` + url + `"}}` }
	square := func(side int) string {
		var file bytes.Buffer
		Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, side, side))))
		return imageAt("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()))
	}
	for _, c := range []struct {
		name, part string
		want       int
	}{
		{"a token for 750 pixels", square(750), 750},
		{"an icon costs the minimum", square(16), 85},
		{"a large image is scaled down", square(1200), 1600},
		{"an unknown size costs the maximum", imageAt("https://example.com/a.png"), 1600},
		{"a token for 50 bytes of a file", `{"type":"file","data":"` + strings.Repeat("A", 200_000) + `"}`, 4000},
	} {
		Equal(t, c.name, parse(t, list(parts("user", c.part))).Blocks[0].Tokens(), c.want)
	}
}

func TestAFingerprintCoversOnlyWhatAModelReads(t *testing.T) {
	t.Parallel()
	system := say("system", "s")
	base := parse(t, list(system, user("hi")))
	for _, c := range []struct {
		name, input     string
		same, sameTurns bool
	}{
		{"escapes", list(system, user(`\u0068i`)), true, true},
		{"a cache mark", list(system, parts("user", `{"type":"text","text":"hi","cache_control":{}}`)), true, true},
		{"later rows", list(system, user("hi"), assistant("a")), true, true},
		{"another system prompt", list(say("system", "new"), user("hi")), false, true},
		{"other text", list(system, user("ho")), false, false},
		{"another role", list(system, assistant("hi")), false, false},
	} {
		other := parse(t, c.input)
		Equal(t, c.name, other.Fingerprint(2) == base.Fingerprint(2), c.same)
		Equal(t, c.name+": turns", other.TurnsFingerprint(2) == base.TurnsFingerprint(2), c.sameTurns)
	}
}
