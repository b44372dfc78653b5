package saved_test

import (
	"fmt"
	"strings"
	"testing"
)

// openCodeMessage writes a message. Info holds more fields, each with a comma after it.
func openCodeMessage(id, role, info string, parts ...string) string {
	return fmt.Sprintf(`{"info":{%s"id":%q,"role":%q},"parts":[%s]}`, info, id, role, strings.Join(parts, ","))
}

// openCodeExport writes an export in which the messages follow a first request.
func openCodeExport(info string, messages ...string) string {
	first := openCodeMessage("1", "user", "", `{"type":"text","text":"go"}`)
	return fmt.Sprintf(`{"info":{%s},"messages":[%s,%s]}`, info, first, strings.Join(messages, ","))
}

func TestWhichOpenCodeMessagesAreRead(t *testing.T) {
	t.Parallel()
	const text = `{"id":"p","type":"text","text":"ok"}`
	const finished = `"finish":"stop",`
	reply := func(info string) string { return openCodeMessage("2", "assistant", info, text) }
	compacted := func(tail, info string) string {
		return openCodeExport("", reply(""),
			openCodeMessage("3", "user", "", `{"type":"compaction","tail_start_id":`+tail+`}`),
			openCodeMessage("4", "assistant", info+`"summary":true,"parentID":"3",`, `{"type":"text","text":"s"}`))
	}
	const ask = "What did we do so far?"
	checkRules(t, []rule{
		{"a failed reply", openCodeExport("", reply(`"error":{"name":"APIError"},`)), "user[go]", ""},
		{"a stopped reply", openCodeExport("", reply(`"error":{"name":"MessageAbortedError"},`)),
			"user[go] assistant[ok]", ""},
		{"an undo", openCodeExport(`"revert":{"messageID":"2"}`, reply("")), "user[go]", ""},
		{"an undone part", openCodeExport(`"revert":{"messageID":"2","partID":"p"}`,
			openCodeMessage("2", "assistant", "", `{"type":"text","text":"x"}`, text)), "user[go] assistant[x]", ""},
		{"a compaction", compacted("null", finished), "user[" + ask + "] assistant[s]", ""},
		{"a kept tail", compacted(`"2"`, finished), "user[" + ask + "] assistant[s, ok]", ""},
		{"a lost tail",
			compacted(`"9"`, finished), "user[" + ask + "] assistant[s] user[go] assistant[ok]", "were kept"},
		{"an unfinished compaction",
			compacted("null", ""), "user[go] assistant[ok] user[" + ask + "] assistant[s]", ""},
	})
}

func TestHowOpenCodePartsAreConverted(t *testing.T) {
	t.Parallel()
	reply := func(parts ...string) string {
		return openCodeExport("", openCodeMessage("2", "assistant", "", parts...))
	}
	tool := func(state string) string { return `{"type":"tool","callID":"a","tool":"read","state":{` + state + "}}" }
	const done = `"status":"completed","output":"A"`
	const called = "user[go] assistant[call a] "
	checkRules(t, []rule{
		{"two steps", reply(tool(done), `{"type":"step-start"}`, `{"type":"text","text":"x"}`),
			called + "user[a=A] assistant[x]", ""},
		{"a failure", reply(tool(`"status":"error","error":"no"`)), called + "user[a=error no]", ""},
		{"a stopped call", reply(tool(`"status":"error","metadata":{"interrupted":true,"output":"half"}`)),
			called + "user[a=error half]", ""},
		{"a running call",
			reply(tool(`"status":"running"`)), called + "user[a=error [Tool execution was interrupted]]", ""},
		{"a cleared result", reply(tool(done + `,"time":{"compacted":1}`)),
			called + "user[a=[Old tool result content cleared]]", ""},
		{"an image", reply(tool(done + `,"attachments":[{"mime":"image/png","url":"data:image/png;base64,AA"}]`)),
			called + "user[a=A<image/png AA>]", ""},
		{"reasoning", reply(`{"type":"reasoning","text":"t","metadata":{"anthropic":{"signature":"sig"}}}`),
			"user[go] assistant[thought t(sig)]", ""},
		{"ignored text", reply(`{"type":"text","text":"x","ignored":true}`, `{"type":"patch"}`), "user[go]", ""},
		{"a new part", reply(`{"type":"memo"}`), "user[go]", `parts of type "memo"`},
	})
}
