package saved_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/saved"
	. "github.com/compactd/compactd/internal/testkit"
)

const (
	plainLines = `{"role":"user","content":"café 日本"}` + "\n" + `{"role":"assistant","content":"ok"}` + "\n"

	claudeCode = `{"type":"summary","summary":"title"}
{"uuid":"0","parentUuid":null,"type":"user","message":{"content":"before the compaction"}}
{"uuid":"1","parentUuid":null,"type":"system","subtype":"compact_boundary"}
{"uuid":"2","parentUuid":"1","type":"user","message":{"content":"go"}}
{"uuid":"3","parentUuid":"2","type":"assistant","message":{"id":"m0","content":[{"type":"text","text":"rewound"}]}}
{"uuid":"4","parentUuid":"2","type":"assistant",` +
		`"message":{"id":"m1","model":"m","content":[{"type":"tool_use","id":"a","input":1}]}}
{"uuid":"5","parentUuid":"4","type":"assistant",` +
		`"message":{"id":"m1","content":[{"type":"tool_use","id":"b","input":2}]}}
{"uuid":"6","parentUuid":"5","type":"user",` +
		`"message":{"content":[{"type":"tool_result","tool_use_id":"b","content":"B"}]}}
{"uuid":"7","parentUuid":"4","type":"user",` +
		`"message":{"content":[{"type":"tool_result","tool_use_id":"a","content":"A"}]}}
{"uuid":"9","parentUuid":"7","type":"attachment","attachment":{"type":"queued_command","prompt":"stop"}}
{"uuid":"8","parentUuid":null,"isSidechain":true,"type":"user","message":{"content":"side chain"}}
`
	codex = `{"type":"session_meta","payload":{"base_instructions":{"text":"rules"}}}
{"type":"response_item","payload":{"type":"message","role":"user","content":"before the compaction"}}
{"type":"compacted","payload":{"replacement_history":[{"type":"message","role":"user","content":"kept"}]}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"undone"}]}}
{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":1}}
{"type":"response_item","payload":{"type":"function_call","call_id":"a","arguments":"1"}}
`
	hermes = `{"id":"a","system_prompt":"rules","message_count":2,` +
		`"messages":[{"role":"user","content":"rewound","active":0},{"role":"user","content":"one","active":1}]}
{"id":"empty","messages":[]}
{"id":"b","system_prompt":null,"messages":[{"role":"user","content":"two"}]}
`
	sweAgent = `{"trajectory":[],"history":[{"role":"user","content":"go","agent":"main"},` +
		`{"role":"user","content":"other","agent":"judge"},` +
		`{"role":"assistant","content":null,"agent":"main","tool_calls":[{"id":"a","function":{"arguments":"1"}}]},` +
		`{"role":"tool","content":"A","tool_call_ids":["a"]}]}`
	miniSWEAgent = `{"trajectory_format":"mini-swe-agent-1.1",` +
		`"messages":[{"role":"user","content":"go","extra":{}},{"role":"exit","content":"diff"}]}`
)

func parse(t *testing.T, text string) *saved.File {
	t.Helper()
	file, err := saved.Parse([]byte(text))
	Must(t, err)
	return file
}

func outline(transcript []byte) (line string) {
	for _, piece := range Read(transcript).Pieces {
		line += piece.Kind + ":" + piece.CallID + piece.Text + " "
	}
	return strings.TrimSpace(line)
}

func TestOnlyTheLiveBranchIsRead(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		claudeCode:   "user:go call:a1 call:b2 result:bB result:aA user:stop",
		codex:        "system:rules user:kept call:a1",
		sweAgent:     "user:go call:a1 result:aA",
		miniSWEAgent: "user:go",
	} {
		file := parse(t, text)
		Equal(t, "messages", outline(file.Transcripts[0]), want)
		Has(t, file.Notes[0], "not a file that it can resume")
	}
}

func TestExportsAndLinesAreWrittenBackInTheirOwnFormat(t *testing.T) {
	t.Parallel()
	export := parse(t, hermes)
	Equal(
		t,
		"sessions",
		outline(export.Transcripts[0])+"|"+outline(export.Transcripts[1]),
		"system:rules user:one|user:two",
	)
	Equal(t, "unchanged", string(export.Output(export.Transcripts)), hermes)
	edited := strings.NewReplacer(`"content":"rules"`, `"content":"more rules"`, "one", "1").
		Replace(string(export.Transcripts[0]))
	_, rest, _ := strings.Cut(hermes, "\n")
	Equal(
		t,
		"edited",
		string(export.Output([][]byte{[]byte(edited), export.Transcripts[1]})),
		`{"id":"a","system_prompt":"more rules","message_count":1,`+
			`"messages":[{"role":"user","content":"1","active":1}]}`+"\n"+rest,
	)

	Equal(t, "lines", string(parse(t, plainLines).Output([][]byte{[]byte("[{\n\"a\": 1},{}]")})), "{\"a\":1}\n{}\n")
}

func TestAFileAsPeopleSaveItReadsTheSame(t *testing.T) {
	t.Parallel()
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(plainLines)
		Must(t, err)
		return text
	}
	for name, text := range map[string]string{
		"byte-order mark":      "\ufeff" + plainLines,
		"PowerShell":           utf16(unicode.LittleEndian, unicode.UseBOM),
		"big-endian UTF-16":    utf16(unicode.BigEndian, unicode.UseBOM),
		"CRLF and blank lines": strings.ReplaceAll(plainLines, "\n", "\r\n\r\n"),
		"pretty-printed":       strings.ReplaceAll(plainLines, ",", ",\n  "),
		"old Mac line ends":    strings.ReplaceAll(plainLines, "\n", "\r"),
		"no final line end":    strings.TrimSpace(plainLines),
		"a line of spaces":     strings.Replace(plainLines, "\n", "\n   \n", 1),
		"escapes":              strings.NewReplacer("é", `\u00e9`, "日本", `\u65e5\u672c`).Replace(plainLines),
		"one array":            "[" + strings.Replace(plainLines, "\n", ",", 1) + "]",
		"still being written":  plainLines + "{\"role\":\"user\",\"content\":\"\xe6\x97",
	} {
		file := parse(t, text)
		Equal(t, name, outline(file.Transcripts[0]), "user:café 日本 assistant:ok")
		Equal(
			t,
			name+" warns",
			strings.Contains(strings.Join(file.Notes, ""), "line 3 is cut off"),
			name == "still being written",
		)
	}
}

func TestAnEncodingThatIsNotReadSaysToSaveAsUTF8(t *testing.T) {
	t.Parallel()
	for name, as := range map[string]encoding.Encoding{
		"UTF-16LE with no mark": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE with no mark": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-32LE":              utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE":              utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		"UTF-32LE with no mark": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Without its mark, ASCII in these encodings is valid UTF-8.
			for _, text := range []string{plainLines, `{"role":"user","content":"hi"}`} {
				data, err := as.NewEncoder().Bytes([]byte(text))
				Must(t, err)
				_, err = saved.Parse(data)
				Has(t, fmt.Sprint(err), "line 1 ", "save the file as UTF-8")
			}
		})
	}
}

func TestWhatIsAmbiguousNamesItsLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"\ufeff\n":                               "the file is empty",
		plainLines + "{\"role\":\n" + plainLines: "line 3, column 9: the JSON is cut off",
		plainLines + "# notes\n":                 "line 3, column 1: invalid JSON",
		plainLines + `{"title":"x"}`:             "line 3 is not a message",
		plainLines + "{\"role\":\"caf\xe9 x\"}":  "line 3 is not UTF-8",
		"[\n" + `{"role":"user"},`:               "line 2, column 17: the JSON is cut off",
		"```json\n" + plainLines + "```\n":       "line 1, column 1: invalid JSON: invalid character '`'",
		"// a note\n" + plainLines:               "line 1, column 1: invalid JSON: invalid character '/'",
		plainLines + `{"role":"user",}`:          "line 3, column 16: invalid JSON",
		`{"temperature":NaN}`:                    "line 1, column 16: invalid JSON: invalid character 'N'",
		"[]\n[]":                                 "line 1 is neither",
	} {
		if _, err := saved.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		plainLines, claudeCode, codex, hermes, sweAgent, miniSWEAgent, "\xff\xfe[\x00]\x00",
		piStart, droidStart, geminiStart, openCodeExport("", openCodeMessage("2", "assistant", "", `{"type":"tool"}`)),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := saved.Parse(data)
		if err != nil {
			return
		}
		var outputs [][]byte
		for _, transcript := range file.Transcripts {
			Must(t, rawjson.Check(transcript))
			outputs = append(outputs, append([]byte(" "), transcript...)) // a change, so that the file is rebuilt
		}
		if len(file.Output(outputs)) == 0 {
			t.Fatal("no output")
		}
	})
}
