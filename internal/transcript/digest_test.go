package transcript_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func digestsOf(t *testing.T, format transcript.Format, body, seed string) []transcript.Digest {
	t.Helper()
	parsed, err := transcript.Parse([]byte(body), format)
	testkit.Must(t, err)
	digests := parsed.MeasureWithDigests([]byte(seed), 0)
	testkit.Equal(t, "digests, one for each turn", len(digests), len(parsed.Rows)-parsed.PromptRows())
	return digests
}

func TestADigestChangesWithWhatAModelReadsAndNothingElse(t *testing.T) {
	bodies := map[transcript.Format]string{
		transcript.Chat: `{"model":"m","messages":[{"role":"system","content":"Monday"},
			{"role":"user","content":"go"},
			{"role":"assistant","content":null,"tool_calls":[{"id":"c1","function":{"name":"ls","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"found"},
			{"role":"user","content":[{"type":"text","text":"ab"},{"type":"text","text":"c"}]}]}`,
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
		"the model":           {transcript.Chat, `"m"`, `"n"`, same},
		"a system row":        {transcript.Chat, "Monday", "Friday", same},
		"no system row":       {transcript.Chat, `{"role":"system","content":"Monday"},`, "", same},
		"a system member":     {transcript.Anthropic, "Monday", "Friday", same},
		"an escape":           {transcript.Chat, `"go"`, ` "g\u006f" `, same},
		"null or empty":       {transcript.Chat, "null", `""`, same},
		"a string or a block": {transcript.Anthropic, `"go"`, `[{"type":"text","text":"go"}]`, same},
		"a mark on a result":  {transcript.Anthropic, `"tool_use_id"`, mark + `"tool_use_id"`, same},
		"a mark on an image":  {transcript.Anthropic, `"source"`, mark + `"source"`, same},
		"an item id":          {transcript.Responses, `"id":"fc_1",`, "", same},

		"a word":             {transcript.Chat, `"go"`, `"no"`, differs},
		"who spoke":          {transcript.Chat, `"user","content":"go"`, `"assistant","content":"go"`, differs},
		"where a block ends": {transcript.Chat, `b"},{"type":"text","text":"`, `"},{"type":"text","text":"b`, differs},
		"a tool":             {transcript.Chat, `"ls"`, `"rm"`, differs},
		"a call's id":        {transcript.Responses, "c1", "c2", differs},
		"an argument":        {transcript.Anthropic, `"x":1`, `"x":2`, differs},
		"a result":           {transcript.Responses, "found", "lost", differs},
		"a failure":          {transcript.Anthropic, `"tool_use_id"`, `"is_error":true,"tool_use_id"`, differs},
		"thinking":           {transcript.Anthropic, `"hm"`, `"ah"`, differs},
		"a tool's image":     {transcript.Anthropic, "QUFB", "Q0ND", differs},
		"a user's image":     {transcript.Anthropic, "QkJC", "Q0ND", differs},
		"an unknown part":    {transcript.Anthropic, `"count":7`, `"count":8`, differs},
	} {
		t.Run(name, func(t *testing.T) {
			body := bodies[c.format]
			testkit.Has(t, body, c.old)
			before := digestsOf(t, c.format, body, "")
			after := digestsOf(t, c.format, strings.ReplaceAll(body, c.old, c.new), "")
			testkit.Equal(t, "the last digest is the same", before[len(before)-1] == after[len(after)-1], c.isSame)
		})
	}
}

func TestADigestCoversTheSeedAndEveryTurnUpToItsOwn(t *testing.T) {
	of := func(seed, second string) []transcript.Digest {
		return digestsOf(t, transcript.Chat, list(user("a"), assistant(second), user("c")), seed)
	}
	original := of("acme", "b")
	for name, c := range map[string]struct {
		digests []transcript.Digest
		shared  int
	}{
		"the same":            {of("acme", "b"), 3},
		"another second turn": {of("acme", "x"), 1},
		"another seed":        {of("globex", "b"), 0},
	} {
		for i, digest := range c.digests {
			testkit.Equal(t, name, slices.Contains(original, digest), i < c.shared)
		}
	}
}

func TestATurnWithNoContentHasADigestToo(t *testing.T) {
	for format, body := range map[transcript.Format]string{
		transcript.Chat:      list(parts("user"), `{"role":"assistant"}`, user("")),
		transcript.Anthropic: messages(parts("user"), parts("assistant"), user("")),
		transcript.Responses: input(parts("user"), item("reasoning"), item("new_kind")),
		transcript.Gemini:    contents(turn("user"), turn("model"), turn("user", "{}")),
	} {
		testkit.Equal(t, string(format), len(slices.Compact(digestsOf(t, format, body, ""))), 3)
	}
}
