package transcript_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/notes"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func input(items ...string) string    { return `{"input":` + list(items...) + `}` }
func messages(rows ...string) string  { return `{"system":"s","messages":` + list(rows...) + `}` }
func contents(turns ...string) string { return `{"contents":` + list(turns...) + `}` }
func item(kind string) string         { return `{"type":"` + kind + `"}` }
func turn(role string, content ...string) string {
	return `{"role":"` + role + `","parts":` + list(content...) + `}`
}

func lastBlock(t *transcript.Transcript) *transcript.Block { return t.Blocks[len(t.Blocks)-1] }

// marks has a character for each block in the list: x if it passes the test.
func marks(t *transcript.Transcript, test func(*transcript.Block) bool) (all string) {
	for _, b := range t.Blocks[t.Rows[0].Blocks[0].Index:] {
		all += map[bool]string{true: "x", false: "-"}[test(b)]
	}
	return all
}

const (
	geminiText     = `{"text":"hi"}`
	geminiCall     = `{"functionCall":{"name":"a","args":{}},"thoughtSignature":"c2ln"}`
	geminiResponse = `{"functionResponse":{"name":"a","response":{"output":"r"}}}`
	effortRow      = `{"role":"system","content":[],"output_config":{"effort":"low"}}`
	serverUse      = `{"type":"server_tool_use","id":"s","name":"web_search","input":{"query":"q"}}`
	encryptedStep  = `{"role":"assistant","reasoning_details":[{"type":"reasoning.encrypted","data":"c2ln",` +
		`"format":"google-gemini-v1"}],"tool_calls":[{"id":"a","function":{"name":"a"}}]}`
)

func TestStateAndUnknownTypesArePinned(t *testing.T) {
	t.Parallel()
	answer := func(kind string) string { return `{"type":"` + kind + `","tool_use_id":"s","content":[]}` }
	resultWith := func(part string) string {
		return parts("user", `{"type":"tool_result","tool_use_id":"a","content":[`+part+`]}`)
	}
	for _, c := range []struct{ name, input, want string }{
		{"state items", input(item("additional_tools"), user("hi"), item("configuration_update")), "x-x"},
		{"a tool search", input(user("hi"), item("tool_search_call"), item("tool_search_output")), "-xx"},
		{"an unknown item and its reasoning", input(user("hi"), reasoningItem, item("teleport_call")), "-xx"},
		{"a known provider item", input(user("hi"), reasoningItem, item("web_search_call")), "---"},
		{"a tool addition", messages(user("hi"), parts("system", textPart, item("tool_addition"))), "--x"},
		{"a row of settings", messages(user("hi"), effortRow), "-x"},
		{"a reference", messages(parts("assistant", toolUse), resultWith(item("tool_reference"))), "xx"},
		{"an image in a result", messages(parts("assistant", toolUse), resultWith(item("image"))), "--"},
		{"a web search", messages(parts("assistant", serverUse, answer("web_search_tool_result"))), "--"},
		{"a search for tools", messages(parts("assistant", serverUse, answer("tool_search_tool_result"))), "xx"},
		{"an unknown Chat part", list(parts("user", textPart, item("hologram"))), "-x"},
		{"an unknown Gemini part", contents(turn("user", geminiText, `{"hologram":{}}`)), "-x"},
	} {
		parsed := parse(t, c.input)
		edits := parsed.Edit()
		Equal(t, c.name, marks(parsed, func(b *transcript.Block) bool { return b.Pinned }), c.want)
		for _, b := range parsed.Blocks {
			edits.Remove(b)
		}
		Equal(t, c.name+", after removal", marks(parsed, edits.Intact), c.want)
	}
}

func TestHostedCallsAreCallsLikeAnyOther(t *testing.T) {
	t.Parallel()
	const stub = notes.StubPrefix + "gone]"
	ran := func(stdout, outcome string) string {
		return `{"stdout":"` + stdout + `","stderr":"","outcome":` + outcome + `}`
	}
	exit := func(code int) string { return fmt.Sprintf(`{"type":"exit","exit_code":%d}`, code) }
	for _, c := range []struct {
		kind, call, output, args, text string
		failed                         bool
	}{
		{"shell_call", `"action":{"commands":["ls"]}`, `"output":` + list(ran("a", exit(2)), ran("b", exit(0))),
			`{"commands":["ls"]}`, "Exit code: 2\na\nb", false},
		{"shell_call", `"action":{}`, `"output":` + list(ran("a", item("timeout"))), `{}`, "Timed out\na", false},
		{"shell_call", `"action":{}`, `"output":` + list(ran(`Exit code: 0\n`, exit(1))),
			`{}`, "Exit code: 1\nExit code: 0\n", false},
		{"local_shell_call", `"action":{}`, `"output":"{\"output\":\"a\",\"metadata\":{\"exit_code\":1}}"`,
			`{}`, "Exit code: 1\na", false},
		{"apply_patch_call", `"operation":{"path":"p"}`, `"status":"failed","output":"no"`, `{"path":"p"}`, "no", true},
		{"program", `"code":"f()"`, `"status":"completed","result":"7"`, `{"code":"f()"}`, "7", false},
	} {
		parsed := parse(t, input(
			`{"type":"`+c.kind+`","call_id":"a",`+c.call+`}`,
			`{"type":"`+c.kind+`_output","call_id":"a",`+c.output+`}`))
		result := lastBlock(parsed)
		Equal(t, "tool", result.Pair.Tool, strings.TrimSuffix(c.kind, "_call"))
		Equal(t, "arguments", result.Pair.Text(), c.args)
		Equal(t, "text", result.Text(), c.text)
		Equal(t, "failed", result.Failed, c.failed)
		edits := parsed.Edit()
		edits.Replace(result, stub)
		Equal(t, "the stub read back", lastBlock(parse(t, string(edits.Encode(transcript.Layout{})))).Text(), stub)
	}

	screenshot := lastBlock(parse(t, input(`{"type":"computer_call","call_id":"a","action":{}}`,
		`{"type":"computer_call_output","call_id":"a","output":{"type":"computer_screenshot","image_url":"u"}}`)))
	Equal(t, "a screenshot may only leave", screenshot.Irreplaceable && !screenshot.Pinned, true)
}

func TestProviderCallsAreRead(t *testing.T) {
	t.Parallel()
	const mcpUse = `{"type":"mcp_tool_use","id":"s","name":"file","input":{}}`
	for in, want := range map[string]string{
		messages(parts("assistant", serverUse)): `web_search {"query":"q"}  false false`,
		messages(parts("assistant", mcpUse,
			`{"type":"mcp_tool_result","tool_use_id":"s","content":[`+textPart+`]}`)): "file {} hi true false",
		messages(parts("assistant", mcpUse,
			`{"type":"mcp_tool_result","tool_use_id":"s","is_error":true,"content":"no"}`)): "file {} no true true",
		input(`{"type":"mcp_call","name":"file","arguments":"{}","output":"ok"}`): "file {} ok true false",
		input(`{"type":"mcp_call","name":"file","arguments":"{}","error":"no"}`):  "file {} no true true",
		input(`{"type":"web_search_call","status":"searching","action":{}}`):      "web_search {}  false false",
		contents(turn("model", `{"executableCode":{}}`,
			`{"codeExecutionResult":{"outcome":"OUTCOME_FAILED","output":"no"}}`)): "code_execution {} no true true",
	} {
		c, _ := parse(t, in).Rows[0].Blocks[0].ProviderCall()
		Equal(t, in, fmt.Sprintf("%s %s %s %t %t", c.Tool, c.Args, c.Result, c.Answered, c.Failed), want)
	}
}

func TestARunningResultMayBeFollowedUp(t *testing.T) {
	t.Parallel()
	running := parts("user", `{"type":"tool_result","tool_use_id":"a","status":"running"}`)
	done := parts("user", toolResult)
	parsed := parse(t, messages(user("go"), parts("assistant", toolUse), running,
		assistant("wait"), running, assistant("wait"), done, assistant("ok"), done))
	Equal(t, "running", marks(parsed, func(b *transcript.Block) bool { return b.Running }), "--x-x----")
	Equal(t, "follow-ups", marks(parsed, func(b *transcript.Block) bool { return b.FollowUp }), "----x-x--")
	Equal(t, "rounds", len(parsed.Rounds), 5)
	Equal(t, "orphans", parsed.Flaws()["a result without its call"], 1)
}

func TestEncryptedReasoningIsRequiredInTheOpenTurn(t *testing.T) {
	t.Parallel()
	parsed := parse(t, list(user("one"), encryptedStep, result("a"), user("two"), encryptedStep, result("a")))
	edits := parsed.Edit()
	Equal(t, "as read", marks(parsed, edits.Requires), "-----x--")
	edits.Remove(parsed.Rows[3].Blocks[0])
	Equal(t, "once the turns have joined", marks(parsed, edits.Requires), "-x---x--")
}

func TestFlawsKnowTheProvidersRules(t *testing.T) {
	t.Parallel()
	const marked = `{"type":"text","text":"hi","cache_control":{"type":"ephemeral"}}`
	const withID = `{"type":"function_call","id":"f","call_id":"a"}`
	hi, note, ask := user("hi"), say("system", "note"), turn("user", geminiText)
	called, answered := turn("model", geminiCall), turn("user", geminiResponse)
	for _, c := range []struct{ flaw, with, without string }{
		{"a system row where Anthropic refuses it", messages(hi, note, hi), messages(hi, note, assistant("a"))},
		{"a system row where Anthropic refuses it", messages(hi, assistant("a"), note), messages(hi, note)},
		{"an item after the compaction trigger",
			input(item("compaction_trigger"), hi), input(hi, item("compaction_trigger"))},
		{"a cache mark beyond the fourth", messages(parts("user", marked, marked, marked, marked, marked)),
			messages(parts("user", marked, marked, marked, marked), assistant(`\"cache_control\"`))},
		{"an item with an id but no reasoning", input(hi, withID), input(hi, reasoningItem, withID)},
		{"reasoning that leads to nothing", input(reasoningItem, hi), input(hi, reasoningItem)},
		{"a call turn after a model turn", contents(turn("model", geminiText), called), contents(ask, called)},
		{"a turn with more or fewer responses than calls",
			contents(ask, turn("model", geminiCall, geminiCall), answered), contents(ask, called, answered)},
		{"a step of the open turn without its signature", list(hi, calls("a"), result("a"), encryptedStep),
			list(calls("a"), result("a"), hi, encryptedStep)},
	} {
		Equal(t, c.flaw, parse(t, c.with).Flaws()[c.flaw], 1)
		Equal(t, "not "+c.flaw, parse(t, c.without).Flaws()[c.flaw], 0)
	}
}

func TestTheEstimateCountsWhatTheModelReads(t *testing.T) {
	t.Parallel()
	blob := `"` + strings.Repeat("QUJD", 3000) + `"`
	hi := user("hi")
	sealed := `{"type":"reasoning","summary":[],"encrypted_content":` + blob + `}`
	tools := `"tools":[{"name":"crm","defer_loading":true,"description":` + JSON(Prose("crm", 1500)) + `}]`
	reference := `{"type":"tool_result","content":[{"type":"tool_reference","tool_name":"crm"}]}`
	addition := `{"type":"tool_addition","tool":{"type":"tool_reference","name":"crm"}}`
	signed := turn("model", `{"functionCall":{"name":"a"},"thoughtSignature":`+blob+`}`)
	for _, c := range []struct {
		name, input string
		counts      bool
	}{
		{"a page", messages(parts("assistant", `{"type":"web_search_tool_result","content":[{"encrypted_content":`+
			blob+`}]}`)), true},
		{"reasoning of the open turn", input(hi, sealed), true},
		{"reasoning of an earlier turn", input(sealed, assistant("a"), hi), false},
		{"with all_turns", `{"reasoning":{"context":"all_turns"},"input":` + list(sealed, hi) + `}`, true},
		{"omitted thinking", messages(parts("assistant", `{"type":"thinking","thinking":"","signature":`+blob+`}`), hi),
			true},
		{"redacted thinking", messages(parts("assistant", `{"type":"redacted_thinking","data":`+blob+`}`), hi), true},
		{"the signature of visible thinking",
			messages(parts("assistant", `{"type":"thinking","thinking":"hm","signature":`+blob+`}`)), false},
		{"Gemini's open turn", contents(signed), true},
		{"Gemini's earlier turn", contents(signed, turn("user", geminiText)), false},
		{"a deferred tool", `{` + tools + `,"messages":` + list(hi) + `}`, false},
		{"a referenced tool", `{` + tools + `,"messages":` + list(parts("user", reference)) + `}`, true},
		{"an added tool", `{` + tools + `,"messages":` + list(hi, parts("system", addition)) + `}`, true},
		{"additional tools", input(`{"type":"additional_tools",`+tools+`}`, hi), true},
		{"numbers", list(parts("user", `{"type":"table","rows":[`+strings.Repeat("12.5,", 800)+`0]}`)), true},
	} {
		estimate := parse(t, c.input).Tokens()
		if estimate > 1000 != c.counts {
			t.Errorf("%s: %d tokens", c.name, estimate)
		}
	}
}

func TestTheEstimateFollowsTheOpenTurnThroughEdits(t *testing.T) {
	t.Parallel()
	sealed := `{"type":"reasoning","summary":[],"encrypted_content":"` + strings.Repeat("QUJD", 3000) + `"}`
	parsed := parse(t, input(user("go"), sealed, callItem, outputItem, user("a reminder")))
	edits := parsed.Edit()
	before := parsed.Tokens()
	for range 2 {
		undo := edits.Checkpoint()
		edits.Remove(lastBlock(parsed))
		Equal(t, "as predicted", parse(t, string(edits.Encode(transcript.Layout{}))).Tokens(), edits.Size())
		undo()
		Equal(t, "undone", edits.Size(), before)
	}
}
