package history_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway/history"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func readAs(t *testing.T, format transcript.Format, body, credential string) *history.Request {
	t.Helper()
	origin := history.Origin{Memory: history.NewMemory(), Format: format}
	if credential != "" {
		origin.Credential = []byte(credential)
	}
	r, err := history.Read([]byte(body), origin)
	Must(t, err)
	return r
}

func TestAKeyChangesWithAllButWhatIsIncidental(t *testing.T) {
	bodies := map[transcript.Format]string{
		transcript.Chat: `{"model":"m","messages":[{"role":"system","content":"Monday"},
			{"role":"user","content":"go"},
			{"role":"assistant","content":null,"tool_calls":[{"id":"c1","function":{"name":"ls","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"found"},
			{"role":"user","content":[{"type":"text","text":"ab"},{"type":"text","text":"c"}]},
			{"role":"assistant","content":"ok"}]}`,
		transcript.Anthropic: `{"system":"Monday","messages":[{"role":"user","content":"go"},
			{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"c2ln"},
				{"type":"tool_use","id":"c1","name":"click","input":{"x":1}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[
				{"type":"image","source":{"type":"base64","media_type":"image/png","data":"QUFB"}}]},
				{"type":"image","source":{"type":"base64","media_type":"image/png","data":"QkJC"}},
				{"type":"new_kind","count":7}]}]}`,
		transcript.Responses: `{"input":[{"role":"user","content":"go"},
			{"type":"function_call","id":"fc_1","call_id":"c1","name":"ls","arguments":"{}"},
			{"type":"function_call_output","call_id":"c1","output":"found"}]}`,
	}
	const mark = `"cache_control":{"ttl":"1h"},`
	const same, differs = true, false
	for name, c := range map[string]struct {
		format   transcript.Format
		old, new string
		isSame   bool
	}{
		"the model":            {transcript.Chat, `"m"`, `"n"`, same},
		"a system row":         {transcript.Chat, "Monday", "Friday", same},
		"no system row":        {transcript.Chat, `{"role":"system","content":"Monday"},`, "", same},
		"a system member":      {transcript.Anthropic, "Monday", "Friday", same},
		"an escape":            {transcript.Chat, `"go"`, ` "g\u006f" `, same},
		"null or empty":        {transcript.Chat, "null", `""`, same},
		"a string or a block":  {transcript.Anthropic, `"go"`, `[{"type":"text","text":"go"}]`, same},
		"a mark on a result":   {transcript.Anthropic, `"tool_use_id"`, mark + `"tool_use_id"`, same},
		"a mark on an image":   {transcript.Anthropic, `"source"`, mark + `"source"`, same},
		"an item id":           {transcript.Responses, `"id":"fc_1",`, "", same},
		"the order of members": {transcript.Chat, `"role":"user","content":"go"`, `"content":"go","role":"user"`, same},
		"an empty refusal":     {transcript.Chat, `"content":null`, `"refusal":null,"annotations":[]`, same},
		"OpenAI's mark": {
			transcript.Responses, `"found"`, `[{"type":"input_text","text":"found","prompt_cache_breakpoint":{}}]`,
			same,
		},

		"a name": {transcript.Chat, `"role":"user"`, `"role":"user","name":"ann"`, differs},
		"encrypted reasoning": {
			transcript.Responses, `"name":"ls"`, `"name":"ls","encrypted_content":"x"`, differs,
		},
		"a citation": {
			transcript.Anthropic, `"go"`, `[{"type":"text","text":"go","citations":[{"cited_text":"x"}]}]`, differs,
		},
		"a signature":                {transcript.Anthropic, "c2ln", "b3Ro", differs},
		"an unknown member":          {transcript.Chat, `"role":"tool"`, `"role":"tool","note":null`, differs},
		"a mark's name in arguments": {transcript.Anthropic, `"x":1`, mark + `"x":1`, differs},
		"a word":                     {transcript.Chat, `"go"`, `"no"`, differs},
		"who spoke":                  {transcript.Chat, `"user","content":"go"`, `"assistant","content":"go"`, differs},
		"where a block ends": {
			transcript.Chat, `b"},{"type":"text","text":"`, `"},{"type":"text","text":"b`, differs,
		},
		"a tool":          {transcript.Chat, `"ls"`, `"rm"`, differs},
		"a call's id":     {transcript.Responses, "c1", "c2", differs},
		"an argument":     {transcript.Anthropic, `"x":1`, `"x":2`, differs},
		"a result":        {transcript.Responses, "found", "lost", differs},
		"a failure":       {transcript.Anthropic, `"tool_use_id"`, `"is_error":true,"tool_use_id"`, differs},
		"thinking":        {transcript.Anthropic, `"hm"`, `"ah"`, differs},
		"a tool's image":  {transcript.Anthropic, "QUFB", "Q0ND", differs},
		"a user's image":  {transcript.Anthropic, "QkJC", "Q0ND", differs},
		"an unknown part": {transcript.Anthropic, `"count":7`, `"count":8`, differs},
	} {
		t.Run(name, func(t *testing.T) {
			body := bodies[c.format]
			Has(t, body, c.old)
			before := readAs(t, c.format, body, "key")
			after := readAs(t, c.format, strings.ReplaceAll(body, c.old, c.new), "key")
			Equal(t, "it matches", after.Matches(before.Turns(), before.Key(before.Turns(), false)), c.isSame)
		})
	}
}

func TestAKeyThatLeavesBytesOutServesOnlyItsOwnCredential(t *testing.T) {
	withID := func(id string) string { return `{"input":[{"role":"user","id":"` + id + `","content":"go"}]}` }
	endingIn := func(end string) string {
		opening := User("<session_context>\nThis is the Gemini CLI.")
		return string(Render("gemini", opening, Tool("read_file", Prose("a", 1000)+end)))
	}
	const plain = `{"input":[{"role":"user","content":"go"}]}`
	for name, c := range map[string]struct {
		format              transcript.Format
		first, second       string
		firstKey, secondKey string
		isShared            bool
	}{
		"nothing is left out":        {transcript.Responses, plain, plain, "a", "b", true},
		"an id":                      {transcript.Responses, withID("1"), withID("2"), "a", "b", false},
		"an id of the same caller":   {transcript.Responses, withID("1"), plain, "a", "a", true},
		"an id and no credential":    {transcript.Responses, withID("1"), withID("2"), "", "", false},
		"a result's end":             {transcript.Gemini, endingIn("ONE"), endingIn("TWO"), "a", "b", false},
		"the same caller's result":   {transcript.Gemini, endingIn("ONE"), endingIn("TWO"), "a", "a", true},
		"a result and no credential": {transcript.Gemini, endingIn("ONE"), endingIn("TWO"), "", "", false},
	} {
		first := readAs(t, c.format, c.first, c.firstKey)
		second := readAs(t, c.format, c.second, c.secondKey)
		Equal(t, name, second.Matches(first.Turns(), first.Key(first.Turns(), false)), c.isShared)
	}
}

func TestAKeyCoversTheSeedAndEveryTurnUpToItsOwn(t *testing.T) {
	of := func(seed, second string) *history.Request {
		body := Render("chat", User("a"), Say(second), User("c"))
		origin := history.Origin{Memory: history.NewMemory(), Format: transcript.Chat, Seed: []byte(seed)}
		r, err := history.Read(body, origin)
		Must(t, err)
		return r
	}
	original := of("acme", "b")
	for shared, other := range map[int]*history.Request{3: of("acme", "b"), 1: of("acme", "x"), 0: of("globex", "b")} {
		for turns := 1; turns <= 3; turns++ {
			Equal(t, "it matches", other.Matches(turns, original.Key(turns, false)), turns <= shared)
		}
	}
}
