package toolcall

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/notes"
	kit "github.com/compactd/compactd/internal/testkit"
)

func stubOf(outcome string) Result {
	return Result{Text: notes.Stub{Call: "a", Outcome: outcome}.String()}
}

func TestAnEndingComesFromASignalAndTheRestIsQuoted(t *testing.T) {
	t.Parallel()
	send := describe("send_invoice", `{}`)
	write := describe("write_file", `{"path":"a"}`)
	read := describe("read_file", `{"path":"a"}`)
	build := shell("make")
	piped := shell("make | tail")
	script := describe("exec", `text(await tools.exec_command({cmd: "make"}))`)
	const completed = "Script completed\nWall time 1 seconds\nOutput:\n"
	log := strings.Repeat("reading the next row of the ledger\n", 20)
	for _, c := range []struct {
		use          Use
		result, want string
	}{
		{send, "Sent as inv_123.", "returned: Sent as inv_123."},
		{send, `{"title":"Error: crash on start","number":12}`, `returned: title="Error: crash on start" number=12`},
		{send, `{"status":"pending","note":null}`, "returned: status=pending"},
		{send, `{"paid":[{"card":"visa_1"}],"id":7}`, "returned: id=7 paid=[{card=visa_1}]"},
		{send, "", "returned"},
		{send, "[Tool execution skipped]", "did not run: [Tool execution skipped]"},
		{send, "[Request interrupted by user]", "cut short, effect unknown: [Request interrupted by user]"},
		{send, `{"result":{"success":false,"error":"no funds"}}`, "failed: no funds"},
		{send, `{"status":"failed"}`, "failed: status=failed"},
		{send, `{"content":[{"type":"text","text":"locked"}],"isError":true}`, "failed: locked"},
		{Use{}, "meta=None content=[TextContent(type='text', text='locked')] isError=True", "failed: locked"},
		{describe("get_order", `{}`), `{"id":7,"status":"failed"}`, "returned: id=7 status=failed"},
		{write, "File created successfully at: error.py", "returned"},
		{write, "The user denied this edit", "returned: The user denied this edit"},
		{read, "<tool_use_error>File does not exist.", "failed: <tool_use_error>File does not exist."},
		{read, `{"error":"no such file"}`, "failed: no such file"},
		{read, "ERROR db down\nExit code 1", "returned"},
		{shell("cat log"), "a\nCommand exited with code 1\n[Process exited with code 0]", "exit 0"},
		{shell("cat a"), "cat: a: No such file\nCommand exited with code 1", "exit 1: cat: a: No such file"},
		{shell("grep a b"), `{"output":"","exit_code":1}`, "exit 1"},
		{shell("grep a b"), log, "returned"},
		{build, "built\nExit code 0", "exit 0: built"},
		{build, "Process exited with code 0\nOutput:\nbuilt\nExit code 1", "exit 0: built"},
		{build, "4 passed, 1 failed in 1s", "returned: 4 passed, 1 failed in 1s"},
		{build, "Exit code 1\n" + log + "[emerg] bind() failed\n" + log + "bye", "exit 1: [emerg] bind() failed ⏎ bye"},
		{build, "Exit code 0\n" + log + "\x1b[32mone\x1b[0m\n---\ntwo", "exit 0: one ⏎ two"},
		{build, "Process running with session ID 48\nOutput:\nup", "was still running (session id 48): up"},
		{build, "Command running in background with ID: b7x.", "was still running (background id b7x)"},
		{build, `[{"stdout":"","stderr":"no","outcome":{"type":"exit","exit_code":2}}]`, "exit 2: no"},
		{build, `[{"stdout":"a","stderr":"","outcome":{"type":"timeout"}}]`, "cut short, effect unknown: a"},
		{piped, `{"output":"linking","exit_code":0}`, "returned: linking"},
		{piped, log + "FAIL shop\nok tax\nok cart", "returned: FAIL shop ⏎ ok cart"},
		{script, completed + "built", "returned: built"},
		{script, completed + `{"exit_code":3,"output":"no"}`, "exit 3: no"},
		{script, completed + `{"session_id":26,"output":""}`, "was still running (session id 26)"},
		{script, "Script running with cell ID 23\nOutput:\n", "was still running (cell id 23)"},
		{script, "Script failed\nOutput:\nScript error:\nError: boom", "failed: Error: boom"},
	} {
		outcome := Judge(c.use, Result{Text: c.result})
		kit.Equal(t, c.result, outcome.String(), c.want)
		again := Judge(c.use, stubOf(outcome.String()))
		kit.Equal(t, c.result+": from its stub", again.String(), c.want)
		kit.Equal(t, c.result+": its stub's ending", [2]int{int(again.Ending), again.ExitCode},
			[2]int{int(outcome.Ending), outcome.ExitCode})
	}
}

func TestTheProvidersStatusCounts(t *testing.T) {
	t.Parallel()
	for want, result := range map[Ending]Result{
		Returned: {}, Failed: {IsError: true}, Running: {Running: true}, Exited: {ExitedWell: true},
	} {
		kit.Equal(t, "ending", Judge(Use{Effect: Write}, result).Ending, want)
	}
}

func TestSecretsAreMaskedBeforeTheyAreCut(t *testing.T) {
	t.Parallel()
	key := "ghp_" + strings.Repeat("Xx00", 9)
	for words := range 100 {
		text := strings.Repeat("ab ", words) + key + " password=Xx00Xx00"
		kit.Lacks(t, shell("run "+text).Label("bash"), "Xx0")
		for _, use := range []Use{{}, shell("make")} {
			for _, result := range []Result{{Text: text}, {Text: text, IsError: true}, stubOf(text)} {
				kit.Lacks(t, Judge(use, result).String(), "Xx0")
			}
		}
	}
}

func TestTheFieldsOfARecordAreMasked(t *testing.T) {
	t.Parallel()
	for _, result := range []string{
		`{"user":"ann","password":"hunter2_Xx"}`,
		`{"user":"ann","password":"red Xx00 horse"}`,
		`{"user":"ann","password":"` + strings.Repeat("Xx00", 60) + `"}`,
		`{"user":"ann","headers":{"Authorization":"Basic Xx00Xx00Xx00"}}`,
		`{"user":"ann","config":"{\"api_key\": \"Xx00Xx00Xx00\"}"}`,
		"ann\ntoken=Xx00Xx00Xx",
	} {
		quote := Judge(describe("get_account", `{}`), Result{Text: result}).Quote
		kit.Has(t, quote, "ann")
		kit.Lacks(t, quote, "Xx")
	}
}
