package saved_test

import (
	"fmt"
	"testing"
)

func piEntry(id, parent, kind, fields string) string {
	return fmt.Sprintf(`{"type":%q,"id":%q,"parentId":%q,%s}`+"\n", kind, id, parent, fields)
}

func piMessage(id, parent, role, fields string) string {
	return piEntry(id, parent, "message", fmt.Sprintf(`"message":{"role":%q,%s}`, role, fields))
}

const piStart = `{"type":"session","version":3,"id":"s"}
{"type":"message","id":"1","parentId":null,"message":{"role":"user","content":"go"}}
{"type":"message","id":"2","parentId":"1","message":{"role":"assistant","content":[{"type":"text","text":"ok"}]}}
`

func TestWhichPiEntriesAreRead(t *testing.T) {
	t.Parallel()
	const before = "user[go] assistant[ok]"
	next := piStart + piMessage("3", "2", "user", `"content":"x"`)
	compaction := func(fields string) string { return piEntry("4", "3", "compaction", `"summary":"s",`+fields) }
	checkRules(t, []rule{
		{"a branch", next + piMessage("4", "2", "user", `"content":"y"`), before + " user[y]", ""},
		{"a new root", piStart + `{"type":"custom_message","id":"3","parentId":null,"content":"x"}`, "user[x]", ""},
		{"a branch summary", next + piEntry("4", "2", "branch_summary", `"summary":"s"`),
			before + " user[summary s]", ""},
		{"a compaction", next + compaction(`"firstKeptEntryId":"2"`), "user[summary s] assistant[ok] user[x]", ""},
		{"a compaction by index", next + compaction(`"firstKeptEntryIndex":3`), "user[summary s, x]", ""},
		{"a compaction on another branch", next + compaction(`"firstKeptEntryId":"3"`) + piEntry("5", "2", "label",
			`"label":"l"`), before, ""},
		{"a lost first entry", next + compaction(`"firstKeptEntryId":"9"`),
			"user[summary s, go] assistant[ok] user[x]", "all earlier messages were kept"},
		{"no parents", piStart + `{"type":"message","message":{"role":"user","content":"x"}}`, before + " user[x]", ""},
		{"a lost parent", piStart + piMessage("3", "9", "user", `"content":"x"`), before + " user[x]", "line 4 names"},
		{"a new entry", piStart + piEntry("3", "2", "memo", `"text":"x"`), before, `entries of type "memo"`},
		{"a new role", piStart + piMessage("3", "2", "judge", `"content":"x"`), before, `"judge"`},
	})
}

func TestHowPiMessagesAreConverted(t *testing.T) {
	t.Parallel()
	const call = `"content":[{"type":"toolCall","id":"a","name":"read","arguments":{}}]`
	const thinking = `"content":[{"type":"thinking","thinking":"t","thinkingSignature":"sig"}]`
	reply := func(fields string) string { return piStart + piMessage("3", "1", "assistant", fields) }
	shell := func(fields string) string {
		return piStart + piMessage("3", "1", "bashExecution", `"command":"ls",`+fields)
	}
	checkRules(t, []rule{
		{"a failed call", reply(call) + piMessage("4", "3", "toolResult",
			`"toolCallId":"a","isError":true,"content":[{"type":"image","mimeType":"image/png","data":"AA"}]`),
			"user[go] assistant[call a] user[a=error <image/png AA>]", ""},
		{"a call that still runs", reply(call), "user[go] assistant[call a]", ""},
		{"a call left behind", reply(call) + piMessage("4", "3", "user", `"content":"x"`),
			"user[go] assistant[call a] user[a=error No result provided, x]", ""},
		{"an aborted reply", reply(call + `,"stopReason":"aborted"`), "user[go]", ""},
		{"signed thinking", reply(thinking + `,"api":"anthropic-messages"`), "user[go] assistant[thought t(sig)]", ""},
		{"another provider's", reply(thinking + `,"api":"openai-responses"`), "user[go] assistant[thought t()]", ""},
		{"a new block", reply(`"content":[{"type":"audio"}]`), "user[go] assistant[<audio>]", ""},
		{"a command", shell(`"exitCode":2`), "user[go, Ran `ls`\n(no output)\n\nCommand exited with code 2]", ""},
		{"a private command", shell(`"excludeFromContext":true`), "user[go]", ""},
	})
}
