package toolcall

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/notes"
	kit "github.com/compactd/compactd/internal/testkit"
)

func stubOf(outcome string) Result {
	return Result{Text: []byte(notes.Stub{Call: "a", Outcome: outcome}.String())}
}

func TestAnOutcomeSaysNoMoreThanTheResultShows(t *testing.T) {
	t.Parallel()
	send := describe("send_invoice", `{}`)
	write := describe("write_file", `{"path":"a"}`)
	read := describe("read_file", `{"path":"a"}`)
	build := shell("make")
	piped := shell("make | tail")
	script := describe("exec", `text(await tools.exec_command({cmd: "make"}))`)
	const completed = "Script completed\nWall time 1 seconds\nOutput:\n"
	for _, c := range []struct {
		use    Use
		result string
		ending Ending
		starts string
	}{
		{send, "Sent as inv_123.", Succeeded, "done, do not repeat: Sent as inv_123."},
		{send, `{"invoice_id":"inv_123"}`, Succeeded, "done, do not repeat"},
		{send, "Not sent: the customer has no address", Unclear, "returned: Not sent"},
		{send, `{"status":"pending"}`, Unclear, "returned"},
		{send, `{"sent":false}`, Unclear, "returned"},
		{send, "", Unclear, "returned no output"},
		{send, `{"status":"queued","job_id":"j7"}`, Running, "was still running (job id j7)"},
		{send, "[Tool execution cancelled — skipped due to user interrupt]", NotRun, "NOT RUN: "},
		{send, "Tool call timed out.", Unclear, "cut short, effect unknown"},
		{send, `{"result":{"success":false,"error":"no funds"}}`, Failed, "FAILED: no funds"},
		{send, `{"content":[{"type":"text","text":"locked"}],"isError":true}`, Failed, "FAILED: locked"},
		{describe("cancel_order", `{}`), `{"id":7,"status":"cancelled"}`, Succeeded, "done, do not repeat"},
		{describe("get_order", `{}`), `{"id":7,"status":"failed"}`, Succeeded, "showed: id=7 status=failed"},
		{Use{}, "three roads", Unclear, "returned: three roads"},
		{Use{}, `{"success":true}`, Succeeded, "returned"},
		{Use{}, "meta=None content=[TextContent(type='text', text='locked')] isError=True", Failed, "FAILED: locked"},
		{write, "File created successfully at: error.py", Succeeded, "done"},
		{write, "The user denied this edit", NotRun, "NOT RUN"},
		{write, "Operation cancelled", Unclear, "cut short"},
		{read, "Error: file not found", Failed, "FAILED"},
		{read, "ERROR db down\nretrying\nexit code 1\nbye", Succeeded, "ok"},
		{shell("cat log"), "error: a\nCommand exited with code 1", Succeeded, "ok"},
		{shell("cat a"), "cat: a: No such file or directory", Failed, "FAILED: cat: a"},
		{shell("grep a b"), `{"output":"","exit_code":1}`, Succeeded, "nothing found"},
		{shell("grep a b"), `{"output":"grep: bad","exit_code":2}`, Failed, "FAILED"},
		{shell("diff a b"), "Exit code 1\n< a", Unclear, "returned: exit 1"},
		{build, "built\nExit code 0", Succeeded, "exit 0: built"},
		{build, "built\nExit code 2", Failed, "FAILED: built"},
		{build, "Process exited with code 0\nOutput:\nExit code 1", Succeeded, "exit 0"},
		{build, "one\ntwo\n\n<system-reminder>\nerror: x\n</system-reminder>", Unclear, "returned: two"},
		{build, "5 passed, 0 failed in 1s", Succeeded, "passed: 5 passed"},
		{build, "4 passed, 1 failed in 1s", Failed, "FAILED: 4 passed"},
		{build, "attempt 1 failed\nconnected", Unclear, "returned: connected"},
		{build, `{"output":"a","exit_code":124}`, Unclear, "cut short"},
		{build, "Exit code 1\nstart\n[emerg] bind() failed\nbye", Failed, "FAILED: [emerg] bind() failed"},
		{build, "Process running with session ID 48\nOutput:\nup", Running, "was still running (session id 48): up"},
		{build, "Command running in background with ID: b7x.", Running, "was still running (background id b7x)"},
		{build, `[{"stdout":"","stderr":"no","outcome":{"type":"exit","exit_code":2}}]`, Failed, "FAILED: no"},
		{build, `[{"stdout":"a","stderr":"","outcome":{"type":"timeout"}}]`, Unclear, "cut short"},
		{piped, `{"output":"--- FAIL: TestA\n a.go:3: off\nFAIL","exit_code":0}`, Failed,
			"FAILED: --- FAIL: TestA ⏎ a.go"},
		{piped, `{"output":"linking","exit_code":0}`, Unclear, "returned: linking"},
		{shell("serve & echo $!"), "4242", Running, "was still running (pid 4242)"},
		{shell("git push"), "To a\n 1..2 main -> main", Succeeded, "done, do not repeat"},
		{shell("git push | tail"), "To a\n ! [rejected] main -> main\nExit code 0", Failed, "FAILED"},
		{shell("curl -d a https://example.com"), `{"output":"{\"error\":\"no\"}","exit_code":0}`, Failed, "FAILED"},
		{script, completed + "built", Unclear, "returned: built"},
		{script, completed + `{"exit_code":3,"output":"no"}`, Failed, "FAILED: no"},
		{script, completed + `{"session_id":26,"output":""}`, Running, "was still running (session id 26)"},
		{script, "Script running with cell ID 23\nOutput:\n", Running, "was still running (cell id 23)"},
		{script, "Script failed\nOutput:\nScript error:\nError: boom", Failed, "FAILED: Error: boom"},
	} {
		outcome := Judge(c.use, Result{Text: []byte(c.result)})
		kit.Equal(t, c.result, outcome.Ending, c.ending)
		kit.Has(t, "^"+outcome.Text, "^"+c.starts)
		again := Judge(c.use, stubOf(outcome.Text))
		kit.Equal(t, c.result+": from its stub", again.Text+again.Handle, outcome.Text+outcome.Handle)
	}
}

func TestTheProvidersStatusCounts(t *testing.T) {
	t.Parallel()
	for want, result := range map[Ending]Result{
		Unclear: {}, Failed: {IsError: true}, Running: {Running: true}, Succeeded: {Completed: true},
	} {
		kit.Equal(t, "ending", Judge(Use{Effect: Write}, result).Ending, want)
	}
}

func TestAStubOfTheFirstReleaseLosesItsUnfoundedClaims(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		effect     Effect
		was, isNow string
	}{
		{Unknown, "done, do not repeat: three roads", "returned: three roads"},
		{Act, "done, do not repeat: re_77", "done, do not repeat: re_77"},
		{Act, "done, do not repeat: Tool call timed out.", "cut short, effect unknown: Tool call timed out."},
		{Run, "done: linking", "returned: linking"},
		{Run, "FAILED: no", "FAILED: no"},
	} {
		kit.Equal(t, c.was, Judge(Use{Effect: c.effect}, stubOf(c.was)).Text, c.isNow)
	}
}

func TestSecretsAreMaskedBeforeTheyAreCut(t *testing.T) {
	t.Parallel()
	key := "ghp_" + strings.Repeat("Xx00", 9)
	for words := range 60 {
		text := strings.Repeat("ab ", words) + key + " password=Xx00Xx00"
		kit.Lacks(t, shell("run "+text).Label("bash"), "Xx0")
		for _, use := range []Use{{}, {Effect: Run}} {
			kit.Lacks(t, Judge(use, Result{Text: []byte(text)}).Text, "Xx0")
			kit.Lacks(t, Judge(use, Result{Text: []byte(text), IsError: true}).Text, "Xx0")
		}
	}
}
