package saved_test

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestClaudeCodeKeepsWhatACompactionPreserved(t *testing.T) {
	t.Parallel()
	old := claudeLine("1", "", "user", "old", "") + claudeLine("2", "1", "assistant", "a", "") +
		claudeLine("3", "2", "user", "b", "") + claudeLine("4", "3", "assistant", "c", "")
	boundary := func(id, metadata string) string {
		const format = `{"type":"system","subtype":"compact_boundary","uuid":%q,"compactMetadata":{%s}}` + "\n"
		return fmt.Sprintf(format, id, metadata)
	}
	compaction := func(id, metadata string) string {
		return boundary("b"+id, metadata) + claudeLine(id, "b"+id, "user", id, `"isCompactSummary":true,`)
	}
	segment := func(head, tail, anchor string) string {
		return fmt.Sprintf(`"preservedSegment":{"headUuid":%q,"tailUuid":%q,"anchorUuid":%q}`, head, tail, anchor)
	}
	compacted := old + compaction("s", segment("2", "4", "s"))
	const kept = "assistant[a] user[b] assistant[c]"
	checkRules(t, []rule{
		{"the file ends at the summary", compacted, "user[s] " + kept, ""},
		{"a child of the summary",
			compacted + claudeLine("5", "s", "user", "x", ""), "user[s] " + kept + " user[x]", ""},
		{"a child of the tail", compacted + claudeLine("5", "4", "user", "x", ""), "user[s] " + kept + " user[x]", ""},
		{"a list", old + compaction("s", `"preservedMessages":{"anchorUuid":"s","uuids":["2","4"]}`),
			"user[s] assistant[a, c]", ""},
		{"a kept start", old + compaction("s", segment("1", "2", "bs")), "user[old] assistant[a] user[s]", ""},
		{"kept twice", compacted + claudeLine("5", "s", "user", "x", "") + compaction("t", segment("4", "5", "t")),
			"user[t] assistant[c] user[x]", ""},
		{"no summary yet", old + boundary("bs", segment("2", "4", "s")), "user[old] " + kept, "no summary yet"},
		{"a lost segment", old + compaction("s", segment("9", "4", "s")), "user[s]", "not all in the file"},
	})
}

func TestWhichClaudeCodeAttachmentsAreRead(t *testing.T) {
	t.Parallel()
	start := claudeLine("1", "", "user", "go", "")
	attached := func(kind, fields string) string {
		return start + `{"type":"attachment","uuid":"2","parentUuid":"1",` + fields + `"attachment":{"type":"` + kind +
			`"}}` + claudeLine("3", "2", "assistant", "ok", "")
	}
	checkRules(t, []rule{
		{"with its text", attached("memo", `"rendered":[{"content":"x"}],`), "user[go, x] assistant[ok]", ""},
		{"with plain text", start + `{"type":"attachment","uuid":"2","parentUuid":"1","attachment":{"text":"x"}}`,
			"user[go, <system-reminder>\nx\n</system-reminder>]", ""},
		{"without it", attached("memo", ""), "user[go] assistant[ok]", `attachments of type "memo"`},
		{"bookkeeping", attached("command_permissions", ""), "user[go] assistant[ok]", ""},
		{"a new record", start + `{"type":"memo"}`, "user[go]", `records of type "memo"`},
	})
}

func TestClaudeCodeKeepsWhatHooksToldTheModel(t *testing.T) {
	t.Parallel()
	hook := func(kind, event, fields string) string {
		const format = `{"type":"attachment","uuid":"2","parentUuid":"1",` +
			`"attachment":{"type":%q,"hookEvent":%q,"hookName":"%[2]s:x",%s}}`
		return claudeLine("1", "", "user", "go", "") + fmt.Sprintf(format, kind, event, fields)
	}
	besideBranch := func(call string) string {
		return `{"type":"assistant","uuid":"1","parentUuid":null,"message":{"content":[{"type":"tool_use","id":"a"}]}}
			{"type":"user","uuid":"2","parentUuid":"1","message":{"content":"go"}}
			{"type":"attachment","uuid":"3","parentUuid":"1","attachment":{"type":"hook_additional_context",
				"hookName":"Edit","content":["x"],"toolUseID":"` + call + `"}}` + claudeLine("4", "2", "user", "", "")
	}
	told := func(text string) string { return "user[go, <system-reminder>\n" + text + "\n</system-reminder>]" }
	checkRules(t, []rule{
		{"context", hook("hook_additional_context", "PostToolUse", `"content":["a","b"]`),
			told("PostToolUse:x hook additional context: a\nb"), ""},
		{"no context", hook("hook_additional_context", "PostToolUse", `"content":[]`), "user[go]", ""},
		{"output at the start", hook("hook_success", "SessionStart", `"content":"a"`),
			told("SessionStart:x hook success: a"), ""},
		{"output for a prompt", hook("hook_success", "UserPromptSubmit", `"content":"a"`),
			told("UserPromptSubmit:x hook success: a"), ""},
		{"no output", hook("hook_success", "SessionStart", `"content":""`), "user[go]", ""},
		{"output for the user", hook("hook_success", "PostToolUse", `"content":"a"`), "user[go]", ""},
		{"a block", hook("hook_blocking_error", "Stop", `"blockingError":{"command":"lint","blockingError":"a"}`),
			told(`Stop:x hook blocking error from command: "lint": a`), ""},
		{"a stop", hook("hook_stopped_continuation", "Stop", `"message":"a"`),
			told("Stop:x hook stopped continuation: a"), ""},
		{"a late answer",
			hook("async_hook_response", "Stop", `"response":{"hookSpecificOutput":{"additionalContext":"a"}}`),
			told("a"), ""},
		{"a message for the user", hook("hook_system_message", "Stop", `"content":"a"`), "user[go]", ""},
		{"a new type", hook("hook_memo", "Stop", `"content":"a"`) + claudeLine("3", "2", "assistant", "ok", ""),
			"user[go] assistant[ok]", `attachments of type "hook_memo"`},
		{"beside the live branch", besideBranch("a"),
			"assistant[call a] " + told("Edit hook additional context: x"), ""},
		{"of an undone call", besideBranch("b"), "assistant[call a] user[go]", ""},
	})
}

func TestClaudeCodeHasThePromptAndToolsOfItsLastReply(t *testing.T) {
	t.Parallel()
	file := parse(t, claudeLine("1", "", "user", "go", "")+`
{"type":"api-request-shape","shapeHash":"h","shape":{"system":"rules","tools":[{"name":"Read"}]}}
{"type":"api-request","id":"r","shapeHash":"h"}
{"type":"assistant","uuid":"2","parentUuid":"1","requestRef":"r","message":{"model":"m","content":"ok"}}
{"type":"api-request-shape","shapeHash":"other","shape":{"system":"write a title"}}
{"type":"api-request","id":"side","shapeHash":"other"}`)
	body := rawjson.Trim(file.Transcripts[0])
	Equal(t, "system", body.Get("system").Text(), "rules")
	Equal(t, "tools", string(body.Get("tools")), `[{"name":"Read"}]`)
}
