package transcript_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// withMarks spells out the cache marks in a test's JSON: § lasts five minutes, ¶ an hour, and ‡ is OpenAI's.
var withMarks = strings.NewReplacer(
	"§", `,"cache_control":{"type":"ephemeral"}`,
	"¶", `,"cache_control":{"type":"ephemeral","ttl":"1h"}`,
	"‡", `,"prompt_cache_breakpoint":{"mode":"explicit"}`,
).Replace

func markedText(mark string) string { return `{"type":"text","text":"a"` + mark + `}` }

func TestCacheMarksAreRemovedOnlyWhereTheyAreMarks(t *testing.T) {
	t.Parallel()
	for rule, row := range map[string]string{
		"on a message":    `{"role":"user","content":"a"§}`,
		"on each part":    parts("user", markedText("¶"), markedText(""), markedText("§")),
		"inside a result": parts("user", `{"type":"tool_result","content":[`+markedText("§")+`]§}`),
		"on a call":       `{"role":"assistant","tool_calls":[{"id":"1"§}]}`,
		"in an output":    `{"type":"function_call_output","output":[{"type":"input_text","text":"a"‡}]}`,
		"not in a call's arguments": parts("assistant",
			`{"type":"tool_use","input":{"cache_control":{"type":"mine"}}§}`),
		"not in text": parts("user", `{"type":"text","text":"set \"cache_control\": {}"§}`),
	} {
		bare := strings.NewReplacer("§", "", "¶", "", "‡", "").Replace(row)
		Equal(t, rule, string(transcript.WithoutCacheMarks(rawjson.Value(withMarks(row)))), bare)
	}
}

func TestUnmarkedRowsShareNoBytesWithTheRequest(t *testing.T) {
	t.Parallel()
	source := []byte(withMarks(messages(user("go"), parts("assistant", markedText("§")))))
	parsed, err := transcript.Parse(source, "")
	Must(t, err)
	rows := transcript.UnmarkedRows(parsed.Rows)
	clear(source)
	Equal(t, "rows", string(rawjson.Array(rows)), list(user("go"), parts("assistant", markedText(""))))
}

func TestTheLastCacheMarkMovesToTheLastRowThatCanTakeOne(t *testing.T) {
	t.Parallel()
	plain, marked := parts("user", markedText("")), parts("user", markedText("§"))
	thinking := parts("assistant", `{"type":"thinking","thinking":"hm","signature":"s"}`)
	clearing := `{"role":"system","clear_at":"next_user_message","content":"a"}`
	inputText := func(mark string) string { return `{"type":"input_text","text":"a"` + mark + `}` }
	output := func(content string) string {
		return `{"type":"function_call_output","call_id":"c","output":` + content + `}`
	}
	fromResponses := input(parts("user", inputText("‡")))
	for rule, c := range map[string]struct{ from, to, want string }{
		"no mark, no change":        {messages(plain), list(plain), list(plain)},
		"the last row gets it":      {messages(marked), list(plain, plain), list(plain, marked)},
		"a string becomes a part":   {messages(marked), list(user("a")), list(marked)},
		"thinking takes none":       {messages(marked), list(plain, thinking), list(marked, thinking)},
		"nor does blank text":       {messages(marked), list(plain, user(" ")), list(marked, user(" "))},
		"nor a row that will clear": {messages(marked), list(plain, clearing), list(marked, clearing)},
		"with no place, it is lost": {messages(marked), list(thinking), list(thinking)},
		"on its last part": {
			messages(marked), list(parts("user", markedText(""), markedText(""))),
			list(parts("user", markedText(""), markedText("§"))),
		},
		"the mark of the later row": {messages(parts("user", markedText("¶")), marked), list(plain), list(marked)},
		"the mark of the later part": {
			messages(parts("user", markedText("¶"), markedText("§"))), list(plain), list(marked),
		},
		"a mark keeps its lifetime": {
			messages(parts("user", markedText("¶"))), list(plain), list(parts("user", markedText("¶"))),
		},
		"in Responses, an output takes it": {
			fromResponses, list(output(`"a"`)), list(output(list(inputText("‡")))),
		},
		"but the assistant's items do not": {
			fromResponses, list(user("a"), assistant("b"), item("function_call")),
			list(parts("user", inputText("‡")), assistant("b"), item("function_call")),
		},
	} {
		parsed := parse(t, withMarks(c.from))
		to := slices.Collect(rawjson.Value(c.to).Elements())
		parsed.MoveCacheMark(parsed.Rows, to)
		Equal(t, rule, string(rawjson.Array(to)), withMarks(c.want))
	}
}

func TestAReplacedResultKeepsItsCacheMark(t *testing.T) {
	t.Parallel()
	call := parts("assistant", `{"type":"tool_use","id":"1","name":"f","input":{}}`)
	body := func(rest string) string {
		return withMarks(messages(user("go"), call, parts("user", `{"type":"tool_result","tool_use_id":"1",`+rest+`}`)))
	}
	for rule, c := range map[string]struct{ result, want string }{
		"on the result": {`"content":"long"§`, `"content":"a"§`},
		"on one of its parts": {
			`"content":` + list(markedText("¶"), markedText("")), `"content":` + list(markedText("¶")),
		},
	} {
		parsed := parse(t, body(c.result))
		edits := parsed.Edit()
		edits.Replace(lastBlock(parsed), "a")
		Equal(t, rule, written(edits), body(c.want))
	}
}
