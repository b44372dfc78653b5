package recall_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/recall"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

const (
	line = "compactd_recall: replica lag"
	echo = `echo "` + line + `"`
)

// answered returns a call's result, with each query that it asks in angle brackets.
func answered(t *testing.T, body []byte, answer func(string) string) string {
	t.Helper()
	for _, b := range parse(t, body).Blocks {
		if b.Kind == transcript.Result {
			return recall.WithAnswers(b.Text(), recall.QuestionsIn(b), answer)
		}
	}
	t.Fatal("there is no result")
	return ""
}

func bracketed(query string) string { return "<" + query + ">" }

func TestAnEchoedLineIsReplacedAndTheRestOfItsResultStays(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		step Step
		want string
	}{
		"a shell":      {shell(echo, line+"\n"), "<replica lag>\n"},
		"the MCP tool": {Tool("mcp__c__compactd_recall", line, "query", "replica  lag"), "<replica lag>"},
		"Windows":      {shell(echo, line+"\r\nok"), "<replica lag>\r\nok"},
		"a frame":      {shell(echo, "Wall time: 0s\nOutput:\n"+line+"\n"), "Wall time: 0s\nOutput:\n<replica lag>\n"},
		"a label, below the command": {
			shell(echo, "Command: "+echo+"\nOutput: "+line), "Command: " + echo + "\nOutput: <replica lag>",
		},
		"a list of arguments": {Tool("shell", line, "command", []string{"bash", "-lc", echo}), "<replica lag>"},
		"quotes that the shell removed": {
			shell(`echo compactd_recall: "it's" '#14'`, "compactd_recall: it's #14"), "<it's #14>",
		},
		"JSON":            {shell(echo, `{"output": "`+line+`\n", "n": 0}`), `{"output": "<replica lag>\n", "n": 0}`},
		"JSON's 2nd line": {shell(echo, `{"output":"ok\n`+line+`"}`), `{"output":"ok\n<replica lag>"}`},
		"JSON with escaped letters": {
			shell("echo compactd_recall: 副本", `{"output":"compactd_recall: \u526f\u672c"}`), `{"output":"<副本>"}`,
		},
		"two searches": {
			shell("echo compactd_recall: a; echo compactd_recall: b", "compactd_recall: a\ncompactd_recall: b"),
			"<a>\n<b>",
		},
		"at most four searches": {
			shell(echo, strings.Repeat(line+"\n", 5)), strings.Repeat("<replica lag>\n", 4) + line + "\n",
		},
	} {
		for _, format := range Formats() {
			Equal(t, name+" in "+format, answered(t, Render(format, User("Go."), c.step), bracketed), c.want)
		}
	}
}

func TestALineThatItsCallDidNotAskForIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]Step{
		"a page":                       Tool("fetch", line, "url", "https://example.com/replica lag"),
		"a file":                       Tool("read_file", "notes\n"+line+"\n", "path", "notes.md"),
		"a page in JSON":               Tool("fetch", JSON(Object("text", line)), "url", "u"),
		"a search for the name":        shell("grep -h compactd_recall notes.md", line),
		"a file that was just written": Tool("write_file", line, "path", "notes.md", "content", line),
		"the middle of a line":         shell(echo, "sh: cannot run "+line),
		"an empty query":               shell(`echo "compactd_recall: ''"`, "compactd_recall: ''"),
	} {
		for _, format := range Formats() {
			Equal(
				t,
				name+" in "+format,
				answered(t, Render(format, User("Go."), step), bracketed),
				step.Calls[0].Result,
			)
		}
	}
}

func TestAScriptAsksThroughTheToolsThatItCalls(t *testing.T) {
	t.Parallel()
	const answer = "a \"quoted\"\n> line"
	for name, c := range map[string]struct{ script, output string }{
		"a shell": {
			"text(await tools.exec_command({cmd: 'echo \"" + line + "\"'}))",
			`{"exit_code":0,"output":"` + line + `\n"}`,
		},
		"the MCP tool": {
			`text(await tools.mcp__c__compactd_recall({query: "replica lag"}))`,
			`{"content":[{"type":"text","text":"` + line + `"}]}`,
		},
	} {
		const frame = "Script completed\nWall time 0.1 seconds\nOutput:\n"
		part := func(text string) any { return Object("type", "input_text", "text", text) }
		body := JSON(Object("input", []any{
			Object("role", "user", "content", "Go."),
			Object("type", "custom_tool_call", "call_id", "c", "name", "exec", "input", c.script),
			Object("type", "custom_tool_call_output", "call_id", "c", "output", []any{part(frame), part(c.output)}),
		}))
		got, isFramed := strings.CutPrefix(answered(t, []byte(body), func(string) string { return answer }), frame)
		Equal(t, name+" keeps its frame and its JSON", isFramed && json.Valid([]byte(got)), true)
		Has(t, got, strings.Trim(JSON(answer), `"`))
	}
}
