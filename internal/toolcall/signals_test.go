package toolcall

import (
	"strings"
	"testing"

	kit "github.com/compactd/compactd/internal/testkit"
)

// endingOf words how a call ended, without the quotation.
func endingOf(use Use, result Result) string {
	outcome := Judge(use, result)
	outcome.Quote = ""
	return outcome.String()
}

func TestWordsOfSuccessOrFailureAreNoSignal(t *testing.T) {
	t.Parallel()
	create := describe("create_issue", `{}`)
	for _, c := range []struct {
		rule   string
		use    Use
		result string
	}{
		{"a title", create, `{"title":"Error: crash on start","number":12}`},
		{"a title that holds an agent's refusal", create, "Created #12: Ask for permission to use the logo"},
		{"a label that holds one", create, "Created #13, marked blocked: needs design"},
		{"an error in prose", create, "Error: the project is archived"},
		{"success in prose", create, "Successfully created."},
		{"an error that is empty", create, `{"id":7,"error":null}`},
		{"an error that is false", create, `{"id":7,"error":false}`},
		{"an error that is zero", create, `{"id":7,"error":0}`},
		{"a list of records", create, `[{"id":7,"status":"failed"}]`},
		{"a record's own exit code", create, `{"job":7,"exit_code":1}`},
		{"an answer that opens like a script's", create, "Script failed twice, so it was filed as #12"},
		{"an answer that opens like an echo", create, "Command: make\nChunk ID: 7\nExit code: 2\nFiled as #12"},
		{"a session that a command printed", shell("./login"), `{"session_id":4}`},
		{"a review that a command printed", shell("./review"), `{"id":7,"status":"rejected"}`},
		{"a stack trace", shell("python a.py"), "Traceback (most recent call last):\nKeyError: 'tax'"},
		{"an exit code in the middle", shell("make"), "start\nExit code 1\nend"},
		{"an exit code that is no number", shell("make"), "Exit code unknown"},
		{"JSON that a command printed", shell("./report"), `{"id":7,"status":"failed","error":"late"}`},
		{"a job that was looked up", describe("get_job", `{}`), `{"id":7,"error":"out of memory"}`},
		{"a file with a flag", describe("read_file", `{"path":"a.json"}`), `{"success":false,"runs":3}`},
		{"a file that opens like a notice", describe("read_file", `{"path":"a"}`), "Aborted runs\nnone this week"},
		{"a log that ends like one", shell("cat run.log"), "step 1\nCommand timed out"},
		{"a long answer that opens like one", create, "Aborted " + strings.Repeat("runs and more ", 100)},
	} {
		kit.Equal(t, c.rule, endingOf(c.use, Result{Text: c.result}), "returned")
	}
}

func TestEachAgentStatesAnExitCodeInItsOwnWay(t *testing.T) {
	t.Parallel()
	for agent, result := range map[string]string{
		"Claude Code":         "Exit code 2\nno rule",
		"Codex":               "Chunk ID: 7f\nWall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno rule",
		"Codex, with an echo": "Command: make\nall\nChunk ID: 7f\nProcess exited with code 2\nOutput:\nno rule",
		"Codex, as JSON":      `{"output":"no rule","metadata":{"exit_code":2}}`,
		"Gemini CLI":          "Command: make\nDirectory: (root)\nOutput: no rule\nError: (none)\nExit Code: 2",
		"Hermes":              `{"output":"no rule","exit_code":2,"error":null}`,
		"OpenHands":           "no rule\n[The command completed with exit code 2.]\n[Current working directory: /work]",
		"SWE-agent":           "<returncode>2</returncode>\n<output>\nno rule\n</output>",
		"pi":                  "no rule\n\nCommand exited with code 2",
		"Droid":               "no rule\n[Process exited with code 2]",
		"a subprocess":        `{"stdout":"","stderr":"no rule","returncode":2}`,
	} {
		kit.Equal(t, agent, Judge(shell("make"), Result{Text: result}).String(), "exit 2: no rule")
	}
}

func TestWhichSignalWins(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule   string
		result Result
		want   string
	}{
		{"an exit code says more than a flag", Result{Text: "Exit code 3", IsError: true}, "exit 3"},
		{"a flag outweighs a clean exit", Result{Text: "Exit code 0", IsError: true}, "failed"},
		{"a flag of a clean exit outweighs the text", Result{Text: "Exit code 3", ExitedWell: true}, "exit 0"},
		{"a header outweighs the output", Result{Text: "Exit code 0\n" + `{"output":"","exit_code":3}`}, "exit 0"},
		{"the last trailer is the agent's", Result{Text: "a\nExit code 3\nExit code 0"}, "exit 0"},
		{"a clean exit outweighs a wording", Result{Text: "Exit code 0\nAborted 3 jobs"}, "exit 0"},
		{"and a wording of failure", Result{Text: "Exit code 0\nFile does not exist"}, "exit 0"},
		{"a record is no notice", Result{Text: `{"id":7,"state":"blocked: review"}`, IsError: true}, "failed"},
		{"what is running was not stopped", Result{Text: "Aborted 3 jobs", Running: true}, "was still running"},
		{"nor has it exited", Result{Text: `{"output":"","exit_code":3}`, Running: true}, "was still running"},
		{"a command that exited has run", Result{Text: "Exit code 1\nPermission to use it is gone"}, "exit 1"},
		{
			"of several commands, the first failure",
			Result{Text: `[{"exit_code":0},{"exit_code":4},{"exit_code":5}]`}, "exit 4",
		},
		{
			"a timeout outweighs the code that it causes",
			Result{Text: `{"output":"","exit_code":124,"timed_out":true}`}, "cut short, effect unknown",
		},
		{
			"a session that has exited is not running",
			Result{Text: `{"output":"","session_id":4,"exit_code":0}`}, "exit 0 (session id 4)",
		},
	} {
		kit.Equal(t, c.rule, endingOf(shell("make"), c.result), c.want)
	}
}

func TestAToolSaysThatItFailedByAFlag(t *testing.T) {
	t.Parallel()
	pay := describe("pay_invoice", `{}`)
	lookup := describe("get_invoice", `{}`)
	for _, c := range []struct {
		use          Use
		result, want string
	}{
		{pay, `{"ok":false}`, "failed: ok=false"},
		{pay, `{"is_error":true}`, "failed: is_error=true"},
		{pay, `{"status":"error","code":9}`, "failed: status=error code=9"},
		{pay, `{"id":7,"error":"card expired"}`, "failed: card expired"},
		{pay, `{"error":{"code":402}}`, "failed: error={code=402}"},
		{pay, `[{"type":"text","text":"{\"ok\":false}"}]`, "failed: ok=false"},
		{lookup, `{"success":false,"id":7}`, "failed: success=false id=7"},
		{lookup, `{"error":"no invoice 7"}`, "failed: no invoice 7"},
		{describe("read_file", `{"path":"a"}`), `{"success":false,"error":"binary"}`, "failed: binary"},
		{
			describe("exec", `tools.shell({cmd: "make"})`),
			`{"status":"rejected","n":1}`, `failed: {"status":"rejected","n":1}`,
		},
	} {
		kit.Equal(t, c.result, Judge(c.use, Result{Text: c.result}).String(), c.want)
	}
}

func TestAnAgentSaysThatItRefusedOrStoppedACall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		result Result
		want   Ending
	}{
		{Result{Text: "The user doesn't want to proceed with this tool use.", IsError: true}, NotRun},
		{Result{Text: "Claude requested permissions to use Bash."}, NotRun},
		{Result{Text: "Error: The user rejected permission to use this specific tool call."}, NotRun},
		{Result{Text: "[Operation Cancelled] Reason: User did not allow tool call"}, NotRun},
		{Result{Text: "<tool_use_error>Sibling tool call errored</tool_use_error>"}, NotRun},
		{Result{Text: `exec_command failed: Sandbox { message: "Rejected(by policy)" }`}, NotRun},
		{Result{Text: `{"output":"Command BLOCKED: not allowed","exit_code":-1}`}, NotRun},
		{Result{Text: "Exit code 143\nCommand timed out after 2m"}, Interrupted},
		{Result{Text: "Counting objects\nCommand aborted"}, Interrupted},
		{Result{Text: `{"stdout":"Counting objects","interrupted":true}`}, Interrupted},
	} {
		kit.Equal(t, c.result.Text, Judge(shell("git push"), c.result).Ending, c.want)
	}
	stopped := Result{Text: "step 1\nCommand aborted", IsError: true}
	kit.Equal(t, "a read with a flag", Judge(shell("tail -f run.log"), stopped).Ending, Interrupted)
}

func TestWhatIsStillRunningKeepsItsHandle(t *testing.T) {
	t.Parallel()
	for result, want := range map[string]string{
		"Command moved to background (PID: 4711).":      "was still running (pid 4711)",
		"Async agent launched.\nagentId: a-42 (opaque)": "was still running (agent id a-42)",
		"Command running in background.":                "was still running",
		"[The command has no new output after 30 s.]":   "was still running",
	} {
		kit.Equal(t, result, endingOf(shell("npm start"), Result{Text: result}), want)
	}
}

func TestAScriptOfSeveralCallsShowsOnlyAFailure(t *testing.T) {
	t.Parallel()
	script := describe("exec", `text(await tools.shell({cmd: "make"})); text(await tools.shell({cmd: "make test"}))`)
	const built = "Script completed\nOutput:\n" + `{"exit_code":0,"output":"built"}`
	for result, want := range map[string]string{
		built: "returned: built",
		built + "\n" + `{"exit_code":1,"output":"1 failed"}`: "exit 1: built ⏎ 1 failed",
	} {
		kit.Equal(t, result, Judge(script, Result{Text: result}).String(), want)
	}
}

func TestAFileCountsAsWrittenOnlyIfNothingSpeaksAgainstIt(t *testing.T) {
	t.Parallel()
	edit := describe("edit_file", `{"path":"a.go"}`)
	for _, c := range []struct {
		rule   string
		use    Use
		result Result
		want   bool
	}{
		{"a plain answer", edit, Result{Text: "Updated a.go"}, true},
		{"an error in the lines that it shows", edit, Result{Text: "Updated:\nerror: not found"}, true},
		{"an answer that objects", edit, Result{Text: "The old text was not found."}, false},
		{"a flag", edit, Result{IsError: true}, false},
		{"a call that goes on", edit, Result{Running: true}, false},
		{"a command's output is no objection", shell("make > a.log"), Result{Text: "error: none"}, true},
		{"its exit code is", shell("make > a.log"), Result{Text: "Exit code 2"}, false},
		{"a command that names no file", shell("make"), Result{}, false},
	} {
		kit.Equal(t, c.rule, c.use.Wrote(Judge(c.use, c.result)), c.want)
	}
}

func TestASkillOrATodoListIsRefusedOnlyByASignalOrAShortAnswer(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"Unknown skill: pdf":                                         true,
		"Skill 'pdf' not found.\nTry: csv":                           true,
		"Exit code 1\ncat: is a directory":                           true,
		`{"success":false,"error":"no"}`:                             true,
		"[Request interrupted by user]":                              true,
		"Script running with cell ID 3":                              true,
		"Todos updated.":                                             false,
		"Cannot-fail releases\nTag first.":                           false,
		`{"todos":["fix: page not found, 2"]}`:                       false,
		"Error handling\n" + strings.Repeat("Wrap each cause. ", 40): false,
	} {
		kit.Equal(t, text, Refused(text), want)
	}
}
