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
