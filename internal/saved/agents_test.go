package saved_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/saved"
	. "github.com/compactd/compactd/internal/testkit"
)

// claudeLine writes a Claude Code record. Extra holds more fields, each with a comma after it.
func claudeLine(id, parent, kind, text, extra string) string {
	const format = `{%s"uuid":%q,"parentUuid":%q,"type":%q,"message":{"content":%q}}` + "\n"
	return fmt.Sprintf(format, extra, id, parent, kind, text)
}

func TestWhichClaudeCodeRecordsAreRead(t *testing.T) {
	t.Parallel()
	start := claudeLine("1", "", "user", "go", "") + claudeLine("2", "1", "assistant", "ok", "")
	const before = "user:go assistant:ok"
	for _, c := range []struct{ name, line, want string }{
		{"a reply", claudeLine("3", "2", "user", "x", ""), before + " user:x"},
		{"a rewind", claudeLine("3", "1", "assistant", "x", ""), "user:go assistant:x"},
		{"a repeated id", claudeLine("2", "1", "assistant", "x", ""), before},
		{"a side chain", claudeLine("3", "2", "user", "x", `"isSidechain":true,`), before},
		{"an API error", claudeLine("3", "2", "assistant", "x", `"isApiErrorMessage":true,`), before},
		{"a summary", claudeLine("3", "2", "user", "x", `"isCompactSummary":true,`), "user:x"},
		{"a lost parent", claudeLine("3", "9", "user", "x", ""), before + " user:x"},
		{"a command", `{"uuid":"3","parentUuid":"2","subtype":"local_command","content":"x"}`, before + " user:x"},
	} {
		file := parse(t, start+c.line)
		Equal(t, c.name, outline(file.Transcripts[0]), c.want)
		warns := strings.Contains(strings.Join(file.Notes, ""), "line 3 names a parent")
		Equal(t, c.name+" warns", warns, c.name == "a lost parent")
	}
}

func TestWhichCodexItemsAreRead(t *testing.T) {
	t.Parallel()
	record := func(kind, payload string) string { return `{"type":"` + kind + `","payload":` + payload + "}\n" }
	user := func(text string) string {
		return record("response_item", `{"role":"user","content":[{"type":"input_text","text":"`+text+`"}]}`)
	}
	rollBack := record("event_msg", `{"type":"thread_rolled_back","num_turns":1}`)
	prompt := record("session_meta", `{"base_instructions":{"text":"rules"}}`)
	developer := func(text string) string { return strings.Replace(user(text), `"user"`, `"developer"`, 1) }
	for _, c := range []struct{ name, lines, want string }{
		{"a prompt that is a message too", prompt + developer("rules"), "user:a user:b developer:rules"},
		{"another developer message", prompt + developer("x"), "system:rules user:a user:b developer:x"},
		{"a prompt that a compaction removed",
			prompt + developer("rules") +
				record("compacted", `{"replacement_history":[{"role":"user","content":"s"}]}`),
			"system:rules user:s"},
		{"an old prompt in a user message", record("session_meta", `{"instructions":"rules"}`) + user("<i>rules</i>"),
			"user:a user:b user:<i>rules</i>"},
		{"an event's copy", record("event_msg", `{"type":"user_message","message":"b"}`), "user:a user:b"},
		{"instructions", record("session_meta", `{"instructions":"r"}`), "system:r user:a user:b"},
		{"a rollback", rollBack, "user:a"},
		{"the agent's own text is no turn", user("<system-reminder>x</system-reminder>") + rollBack, "user:a"},
		{"a compaction with only a summary", record("compacted", `{"message":"s"}`), "user:a user:b user:s"},
	} {
		Equal(t, c.name, outline(parse(t, user("a")+user("b")+c.lines).Transcripts[0]), c.want)
	}
}

func TestASessionWithNothingToCompactIsRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`{"type":"session_meta","payload":{}}`:                         "the session is empty",
		`{"started_at":1,"messages":[{"role":"user","active":false}]}`: "the session is empty",
		claudeLine("1", "", "user", "x", `"isSidechain":true,`):        "side chains apart",
		`{"type":"session_start"}{"type":"memo"}`:                      `records of type "memo"`,
		`{"type":"session_meta","payload":{}}{"type":"memo"}`:          `records of type "memo"`,
		hermes + `{"id":"c"}`:                                          "line 4 is not a session",
	} {
		_, err := saved.Parse([]byte(text))
		Has(t, fmt.Sprint(err), want)
	}
}
