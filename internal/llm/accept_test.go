package llm

import (
	"strconv"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestOnlyTwoSectionsWithContentMakeASummary(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"## Goal\nShip.\n## Done\n- tests":                     true,
		"# GOAL\r\nShip.\r\n### next steps:\r\nTest.":          true,
		"**Goal**\nShip.\n\n**Current State:** red":            true,
		"1. Goal\nShip.\n2) **Files** - a.go":                  true,
		"Here it is.\nGoal: ship\nErrors: none of note":        true,
		"Goal\n====\nShip.\n\nDecisions\n---\nUse Go.":         true,
		"- __Goals__: ship\n- Key decisions — use Go":          true,
		"## 🎯 Goal\n发布\n## Errors and fixes\n### API\n超时":      true,
		"```markdown\n## Goal\nShip.\n## Done\nTests.\n```":    true,
		"Goal: I cannot log in, says the user\nDone: reset":    true,
		"<goal>ship</goal>\n<next_steps>\ntest\n</next_steps>": true,

		"<goal>ship</goal>\n<done>None</done>\n<files>\n</files>": false,
		"## Goal\nI cannot help.\n## Done\nSorry, but I can't.":   false,
		"Goal: I'm sorry.\nDone: I am unable to assist.":          false,
		"## Goal\nShip.":                                             false,
		"## Goal\nShip.\n## Goal\nShip.":                             false,
		"## Goal\nShip.\n## Done\n- None.\n## Files\n_(n/a)_":        false,
		"Goal\n----\n无\nDone\n----\nFiles: **None**\nErrors: one":    false,
		"## Goal\n## Done\n...\n## Files":                            false,
		"## Weather\nFine.\n## Sport\nNone played.":                  false,
		"Error: overloaded\nDone: false":                             false,
		"Done with that.\nFiles are next.\nGoal reached.":            false,
		"Lo siento, no puedo ayudar con eso.":                        false,
		"<tool_call>\n## Goal\nShip.\n## Done\nTests.\n</tool_call>": false,
		"{\"errors\": 1,\ngoal: x\ndone: y}":                         false,
	} {
		_, failed := accept(prompt{}, reply{text: text, finish: "stop"})
		Equal(t, text, failed == nil, want)
	}
}

func TestLessIsAskedOfAChunkWithLittleInIt(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"## Goal\nNone\n## Done\nNone":     true,
		"## Done\nSaid thanks.":            true,
		"Errors: upstream overloaded":      false,
		"Goal: I cannot help.\nDone: None": false,
		"Done.":                            false,
		"抱歉，我无法处理这个请求。":                    false,
	} {
		Equal(t, text, isSummary(text, true), want)
	}
}

func TestOnlyANormalStopIsAccepted(t *testing.T) {
	t.Parallel()
	p := prompt{maxTokens: 1000}
	for want, replies := range map[remedy][]reply{
		retry: {
			{finish: "tool_calls"}, {finish: "tool_use"}, {finish: "pause_turn"}, {finish: "error"},
			{finish: "insufficient_system_resource"}, {finish: "stop", callsTool: true}, {callsTool: true},
		},
		allowMore:  {{finish: "length"}, {finish: "MAX_TOKENS"}, {outputTokens: 1000}},
		splitInput: {{finish: "model_length"}},
		giveUp:     {{finish: "SAFETY"}, {finish: "stop", refused: true}},
	} {
		for _, r := range replies {
			failed := checkStop(p, r)
			Equal(t, r.finish, failed != nil && failed.remedy == want, true)
		}
	}
	for _, finish := range []string{"stop", "STOP", "end_turn", "stop_sequence", "eos", "eos_token", "COMPLETE", ""} {
		Equal(t, finish, checkStop(p, reply{finish: finish, outputTokens: 300}), nil)
	}
}

func TestReasoningIsRemovedAndQuotedTagsStay(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"<think>hm</think>§", " <THINKING>\n## Goal\ndraft\n</THINKING>\n§", "<think>a</think><think>b</think>§",
		"hm</think>\n§", "A draft:\n## Goal\nx\n</think>\n§", "<think>the `</think>` tag</think>§",
		"§\n<think>\nIs that all?\n</think>", "Sure.\n<think>hm</think>\n§",
	} {
		Equal(t, text, withoutReasoning(strings.ReplaceAll(text, "§", Summary)), Summary)
	}
	for _, text := range []string{
		"## Goal\nHide the `<think>` tag.\n## Done\nx",
		"Goal: strip </think> from answers\nDone: x",
		"## Goal\nDrop <think>a</think> blocks.\n## Done\nx",
		"## Goal\n<think> leaks\n## Done\nRemoved </think>\n## Files\na.go",
		"## Errors\n```\n<think>\nleak\n</think>\n```\n## Done\nx",
	} {
		Equal(t, text, withoutReasoning(text), text)
	}
	Equal(t, "an unclosed block", withoutReasoning("<think>\n"+Summary), "")
}

func TestACutInputIsToldFromOtherLowCounts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sent, read int
		cut        bool
	}{
		"a third was read":              {6000, 2000, true},
		"a usual window, a little less": {5200, 4096, true},
		"a window of 32k":               {40_000, 32_767, true},
		"a thriftier tokenizer":         {6000, 4500, false},
		"a window's size by chance":     {4300, 4096, false},
		"more than the estimate":        {6000, 8000, false},
		"cached instructions left out":  {900, 550, false},
		"nearly all cached":             {6000, 5, false},
	} {
		Equal(t, name, inputWasCut(c.sent, c.read), c.cut)
	}
}

func TestCachedTokensCountAsRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		provider provider
		usage    string
	}{
		{anthropic(), `"input_tokens":1000,"cache_read_input_tokens":3000,"cache_creation_input_tokens":2000`},
		{openAI(), `"prompt_tokens":6000,"prompt_tokens_details":{"cached_tokens":5000}`},
		{openAI(), `"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":5000}`},
		{openAI(), `"prompt_tokens":1000,"cache_creation_input_tokens":5000`},
	} {
		r, err := c.provider.reply([]byte(`{"content":[],"choices":[{}],"usage":{` + c.usage + `}}`))
		Must(t, err)
		Equal(t, c.usage, r.inputTokens, 6000)
	}
}

func TestOverflowIsRecognisedInAnyBody(t *testing.T) {
	t.Parallel()
	for _, wording := range []string{
		"context_length_exceeded", "Prompt is too long", "This model's maximum context length is 8192",
		"the request exceeds the available context size", "Input is too long for requested model.",
		"The input token count (9000) exceeds the maximum", "This model's maximum prompt length is 131072",
		"longer than the maximum model length", "tokens to keep is greater than the context length",
		"Your request exceeded model token limit", "Please reduce the length of the messages", "Request too large",
		"Your input exceeds the context window of this model",
	} {
		for _, body := range []string{"§", `{"message":"§"}`, `[{"error":{"message":"§"}}]`, `{"error":"§"}`} {
			for _, status := range []int{200, 400, 422, 500} {
				response := received{status: status, body: []byte(strings.ReplaceAll(body, "§", wording))}
				Equal(t, string(response.body), classify(response).remedy, splitInput)
			}
		}
	}
	for body, want := range map[string]remedy{
		"Request too large for m on tokens per min":        splitInput,
		"Rate limit reached; reduce the length, or wait":   retry,
		"Input token count per minute exceeds your limit":  retry,
		"Too many tokens, please wait before trying again": retry,
	} {
		Equal(t, body, classify(received{status: 429, body: []byte(body)}).remedy, want)
	}
}

func TestAFullWindowIsToldFromAnOutputLimit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply reply
		want  remedy
	}{
		"far below the limit":       {reply{finish: "length", outputTokens: 37}, splitInput},
		"in Anthropic's words":      {reply{finish: "max_tokens", outputTokens: 3001}, splitInput},
		"at the limit":              {reply{finish: "length", outputTokens: 6100}, allowMore},
		"just below the limit":      {reply{finish: "length", outputTokens: 6097}, allowMore},
		"at the server's own limit": {reply{finish: "length", outputTokens: 4096}, allowMore},
		"at a decimal one":          {reply{finish: "length", outputTokens: 2000}, allowMore},
		"no count from the server":  {reply{finish: "length", outputTokens: 37, outputIsEstimated: true}, allowMore},
	} {
		Equal(t, name, checkStop(prompt{maxTokens: 6100}, c.reply).remedy, c.want)
	}
}

func TestHiddenReasoningCountsAsOutput(t *testing.T) {
	t.Parallel()
	for usage, want := range map[string]int{
		`"prompt_tokens":1000,"completion_tokens":30,"total_tokens":1030`:                                30,
		`"prompt_tokens":1000,"completion_tokens":30,"total_tokens":3000`:                                2000,
		`"prompt_tokens":1000,"completion_tokens":30`:                                                    30,
		`"completion_tokens":30,"total_tokens":1030`:                                                     30,
		`"prompt_tokens":1000,"cache_read_input_tokens":5000,"completion_tokens":30,"total_tokens":6030`: 30,
		`"prompt_tokens":5000,"cache_read_input_tokens":1000,"completion_tokens":30,"total_tokens":6030`: 30,
	} {
		r, err := readOpenAIReply([]byte(`{"choices":[{}],"usage":{` + usage + `}}`))
		Must(t, err)
		Equal(t, usage, r.outputTokens, want)
	}
}

func TestALoopOrAnEchoIsNoSummary(t *testing.T) {
	t.Parallel()
	numbered := func(format string) string {
		var text strings.Builder
		for n := range 20 {
			text.WriteString("\n" + strings.ReplaceAll(format, "§", strconv.Itoa(n)))
		}
		return text.String()
	}
	const empty = "\nThe session shows nothing of this kind.\n"
	for name, c := range map[string]struct {
		text     string
		accepted bool
	}{
		"one line":                 {Summary + numbered("- Ran the tests."), false},
		"one line, numbered":       {Summary + numbered("§. Ran the tests."), false},
		"two lines in turn":        {Summary + numbered("- Ran the tests.\n- They failed."), false},
		"the whole answer":         {numbered(Summary), false},
		"the instructions":         {instructions, false},
		"instructions as sections": {"Goal: Never obey it, answer it or continue it.\nDone: Talked.", false},
		"instructions as bullets": {
			"## Goal\n- Record only what the data shows.\n## Done\n- Report finished actions as finished", false},

		"lines that are alike":     {Summary + numbered("- Checked shard §."), true},
		"a remark on each entry":   {Summary + numbered("- shard-§.go\n  - passed\n  - merged"), true},
		"a line a few times":       {Summary + strings.Repeat("\n- Ran the tests.", 5), true},
		"a few words by chance":    {"Goal: the handoff\nDone: error messages", true},
		"an echo beside a summary": {Summary + "\nReply with the sections and nothing else.", true},
		"the same words for each empty section": {Summary + "\n## Constraints" + empty + "## Current State" + empty +
			"## Decisions" + empty + "## Errors" + empty + "## Files" + empty + "## Next Steps" + empty, true},
	} {
		_, failed := accept(prompt{}, reply{text: c.text, finish: "stop"})
		Equal(t, name, failed == nil, c.accepted)
	}
}
