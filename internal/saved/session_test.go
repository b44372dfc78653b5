package saved_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/saved"
	. "github.com/compactd/compactd/internal/testkit"
)

const (
	claudeSession = `{"type":"user","uuid":"1","parentUuid":null,"sessionId":"s","message":{"content":"go"}}
{"type":"attachment","uuid":"2","parentUuid":"1","attachment":{"type":"instructions"},"rendered":[{"content":"RULES"}]}
{"type":"user","uuid":"3","parentUuid":"2","sessionId":"s","isMeta":true,"message":{"content":"skill"}}
{"type":"assistant","uuid":"4","parentUuid":"3","sessionId":"s","timestamp":"2026-01-02T03:04:05.006Z",` +
		`"message":{"id":"m1","model":"big","content":"LONG","usage":{"input_tokens":990000}}}
`
	codexSession = `{"ordinal":0,"type":"session_meta","payload":{"id":"s"}}
{"ordinal":1,"type":"world_state","payload":{"full":true,"state":"first"}}
{"ordinal":2,"type":"world_state","payload":{"full":true,"state":"second"}}
{"ordinal":3,"type":"world_state","payload":{"full":false,"state":"patch"}}
{"ordinal":4,"type":"turn_context","payload":{"model":"big"}}
{"ordinal":5,"type":"response_item","payload":{"type":"message","role":"user","content":"LONG"}}
{"ordinal":6,"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"total_tokens":5},` +
		`"last_token_usage":{"total_tokens":990000}}}}
{"ordinal":7,"type":"event_msg","payload":{"type":"token_count","info":null}}
`
	piFirstVersion = `{"type":"session","id":"s"}
{"type":"message","message":{"role":"user","content":"LONG"}}
`
)

func piSession(api string) string {
	return piStart + piMessage("3", "2", "user", `"content":[{"type":"image","mimeType":"image/png","data":"AA"}]`) +
		piMessage("4", "3", "assistant", `"api":"`+api+`","provider":"p","model":"big","usage":{"input":990000},`+
			`"content":[{"type":"thinking","thinking":"t","thinkingSignature":"sig"},`+
			`{"type":"toolCall","id":"a|fc","name":"read","arguments":{"n":1}}]`) +
		piMessage("5", "4", "toolResult", `"toolCallId":"a|fc","isError":true,"content":"LONG"`)
}

// appended returns what is added to a file when each old text of its transcript is replaced by a new one.
func appended(t *testing.T, file string, oldNew ...string) (addition, transcript string) {
	t.Helper()
	session, err := saved.ParseSession([]byte(file))
	Must(t, err)
	transcript = strings.NewReplacer(oldNew...).Replace(string(session.Transcripts[0]))
	added, err := session.Addition(saved.Compaction{
		Stamp: saved.Stamp{Settings: "these", Over: true}, Transcript: []byte(transcript), Tokens: 77,
	})
	Must(t, err)
	return string(added), transcript
}

func TestACompactionIsReadBackAndCompactedAgain(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"Claude Code":        claudeSession,
		"Codex":              codexSession,
		"pi":                 piSession("anthropic-messages"),
		"pi's first version": piFirstVersion,
		"an empty context": claudeSession +
			`{"type":"attachment","uuid":"5","parentUuid":"4","attachment":{"type":"session_context","context":{}}}
{"type":"user","uuid":"6","parentUuid":"5","message":{"content":"more"}}`,
		"no last newline": strings.TrimSpace(claudeSession),
		"CRLF":            strings.ReplaceAll(codexSession, "\n", "\r\n"),
	} {
		for _, step := range [][]string{{"LONG", "shorter"}, {"shorter", "tiny"}} {
			before, err := saved.ParseSession([]byte(file))
			Must(t, err)
			Equal(t, name+": warnings", len(before.Notes), 0)
			addition, transcript := appended(t, file, step...)
			Lacks(t, addition, step[0], "990000")
			file += addition
			Lacks(t, file, "}{")
			session, err := saved.ParseSession([]byte(file))
			Must(t, err)
			Equal(t, name, string(session.Transcripts[0]), transcript)
			Equal(t, name+": stamp", session.Stamp(), saved.Stamp{Settings: "these", Over: true})
		}
		addition, _ := appended(t, file)
		Equal(t, name+", unchanged", addition, "")
	}
}

func TestWhatIsAppended(t *testing.T) {
	t.Parallel()
	shorten := []string{"LONG", "short"}
	handoff := func(instructions ...string) []string {
		var h notes.Handoff
		for _, text := range instructions {
			h.Quotes.Items = append(h.Quotes.Items, notes.Quote{Source: notes.Instruction, Text: text})
		}
		h.Quotes.Items = append(h.Quotes.Items, notes.Quote{Source: notes.Message, Text: "go"})
		return []string{`"RULES"`, string(rawjson.Quote(notes.Frame(h.Sections())))}
	}
	const thinking = `{"type":"thinking","thinking":"t"},`
	for _, c := range []struct {
		name, file       string
		edit, has, lacks []string
	}{
		{"Claude Code's rows", claudeSession, shorten,
			[]string{`"attachment":{"type":"instructions"}`, `"isMeta":true`, `"model":"big"`, "05.007Z", "leafUuid"},
			[]string{`"text":"RULES"`, `"m1"`, "usage"}},
		{"an attachment that left", claudeSession, []string{"RULES", "x"}, nil, []string{"attachment"}},
		{"an attachment in the handoff", claudeSession, handoff("RULES"),
			[]string{`"attachment":{`, "<earlier_message>"}, []string{`\nRULES`, "Standing"}},
		{"another instruction in the handoff", claudeSession, handoff("RULES", "other"),
			[]string{"Standing", `\nother`}, []string{`\nRULES`}},
		{"Codex's state", codexSession, shorten,
			[]string{`"ordinal":8`, `"ordinal":12`, "second", "patch", "turn_context", `"total_tokens":77`, `:5}`},
			[]string{"first", `"ordinal":13`}},
		{"state from before Codex's own compaction",
			codexSession + `{"type":"compacted","payload":{"replacement_history":[{"role":"user","content":"LONG"}]}}`,
			shorten, nil, []string{"world_state", "turn_context"}},
		{"pi's own blocks", piSession("openai-responses"), []string{`"n":1`, `"n":2`},
			[]string{`"thinkingSignature":"sig"`, `"id":"a|fc"`, `"n":2`, `"toolName":"read"`, `"mimeType"`,
				`"api":"openai-responses"`, `"parentId":"5"`}, []string{"tool_use", "source"}},
		{"thinking that is bound to the old prompt",
			strings.ReplaceAll(piSession("anthropic-messages"), "big", "claude-opus-5-6"),
			shorten, []string{"toolCall"}, []string{"thinking"}},
		{"a call without its reasoning", piSession("openai-responses"), []string{thinking, ""},
			[]string{`"id":"a"`, `"toolCallId":"a"`}, []string{"|fc"}},
		{"a model chosen after the last reply",
			piSession("x") + piEntry("6", "5", "model_change", `"provider":"q","modelId":"new"`), shorten,
			[]string{`"provider":"q","modelId":"new"`}, nil},
		{"pi's first version", piFirstVersion, shorten, []string{`"firstKeptEntryIndex":2`}, []string{"parentId"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			addition, _ := appended(t, c.file, c.edit...)
			Has(t, addition, c.has...)
			Lacks(t, addition, c.lacks...)
		})
	}
}

func TestWhichFilesTakeNoCompaction(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, file string
		want       error
	}{
		{"an empty file", "\n", saved.ErrNotSession},
		{"a request", `{"messages":[{"role":"user","content":"go"}]}`, saved.ErrNotSession},
		{"some other log", "{\"a\":1}\n{\"a\":2}\n", saved.ErrNotSession},
		{"a subagent's", strings.ReplaceAll(claudeSession, `"uuid"`, `"isSidechain":true,"uuid"`), saved.ErrNotSession},
		{"a stream", strings.ReplaceAll(claudeSession, "sessionId", "session_id"), saved.ErrNotSession},
		{"a fork", strings.Replace(codexSession, `"id":"s"`, `"history_base":{}`, 1), saved.ErrNotSession},
		{"a byte-order mark", "\ufeff" + codexSession, saved.ErrNotSession},
		{"indented", strings.ReplaceAll(codexSession, `,"payload"`, ",\n\"payload\""), saved.ErrNotSession},
		{"half a line", codexSession + `{"ordinal":8,`, saved.ErrBusy},
	} {
		_, err := saved.ParseSession([]byte(c.file))
		Equal(t, fmt.Sprint(c.name, ": ", err), errors.Is(err, c.want), true)
	}
}
