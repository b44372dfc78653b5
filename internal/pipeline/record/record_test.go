package record_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// listsFor returns the lists of a session whose calls have all left.
func listsFor(t *testing.T, archive record.Archive, room int, parts ...any) string {
	t.Helper()
	parsed, err := transcript.Parse(Render("chat", User("Go."), Script(parts...)), "")
	Must(t, err)
	parsed.Measure()
	s := analysis.New(parsed, &events.Request{})
	for _, c := range s.Calls {
		parsed.Remove(c.Block)
		parsed.Remove(c.Block.Pair)
	}
	return record.Lists(s, archive, "", room).String()
}

func TestWhatTheListsSayOfACall(t *testing.T) {
	t.Parallel()
	read := Tool("read_file", "func parseTotal() {}", "path", "a.go")
	write := Tool("write_file", "written", "path", "a.go")
	for name, c := range map[string]struct {
		steps      []Step
		has, lacks string
	}{
		"a read, with its names":     {Script(read), "Files read:\n- a.go · names: parseTotal", "changed"},
		"a name that is still shown": {Script(read, Say("See parseTotal.")), "- a.go", "parseTotal"},
		"a write outranks a read":    {Script(write, read), "Files changed:\n- a.go", "Files read"},
		"a failed write": {Script(Tool("write_file", "Error: no space", "path", "a.go")), "no space",
			"changed"},
		"an edit that missed": {Script(Tool("edit_file", "No changes made: no match", "path", "a.go")), "no match",
			"changed"},
		"a command that a script may skip": {
			Script(Tool("exec", "", "input", `if (x) tools.shell({cmd: "rm a.go"})`)), "rm a.go", "changed"},
		"an action": {Script(Tool("send_refund", "sent re_12345", "order", "7")), "re_12345",
			"Failed"},
		"a todo call": {Script(read, Todos("Ship", "pending")), "a.go", "Ship"},
	} {
		t.Run(name, func(t *testing.T) {
			lists := listsFor(t, "", 500, c.steps)
			Has(t, lists, c.has)
			Lacks(t, lists, c.lacks)
		})
	}
}

func TestShortListsKeepReceiptsAndTheNewestAndCountTheRest(t *testing.T) {
	t.Parallel()
	const room = 120
	lists := listsFor(t, "", room, Tool("send_refund", "sent re_12345", "order", "7"), Work("f", 40, 5))
	Has(t, lists, "re_12345", "src/f_39.go", "Not listed: ")
	Lacks(t, lists, "src/f_0.go")
	Equal(t, "they fit", tokens.Estimate(lists) <= room, true)
}

func TestAnEntrySaysHowToRecallItsMessages(t *testing.T) {
	t.Parallel()
	Has(t, listsFor(t, "123456789012345678", 500, Work("f", 1, 5)), "src/f_0.go · recall 123456789012345678:2-3")
}

func TestTheListsGiveTheStateAndNotTheHistory(t *testing.T) {
	t.Parallel()
	run := func(command, result string) Step { return Tool("bash", result, "command", command) }
	poll := func(result string) Step { return Tool("write_stdin", result, "session_id", "48213") }
	const running = "Process running with session ID 48213\nOutput:\n"
	failing := run("go test | tail", "--- FAIL: TestTax")
	for name, c := range map[string]struct {
		steps      []Step
		has, lacks string
	}{
		"a mended failure": {Script(failing, run("go test", "ok  tax")), "go test → passed: ok tax", "Failed"},
		"a new failure":    {Script(run("go test", "ok  tax"), failing), "Failed:\n- bash go test", "passed"},
		"a retry that did not run": {Script(failing, run("go test", "The user denied it")),
			"Failed:\n- bash go test | tail", "passed"},
		"a mended write": {
			Script(Tool("write_file", "Error: full", "path", "a"), Tool("write_file", "written", "path", "a")),
			"Files changed:\n- a", "Failed"},
		"a cancelled write": {Script(Tool("write_file", "Operation cancelled", "path", "a")), "cut short", "changed"},
		"a shell edit":      {Script(run("sed -i s/a/b/ a.go", "Exit code 0")), "Files changed:\n- a.go", "confirmed"},
		"a silent one":      {Script(run("sed -i s/a/b/ a.go", "")), "Files changed:\n- a.go", "confirmed"},
		"a failed one":      {Script(run("sed -i s/a/b/ a.go", "Exit code 2")), "Failed:", "changed"},
		"an unknown tool":   {Script(Tool("route", "via A12", "to", "x")), "returned: via A12", "Actions"},
		"still running": {Script(run("make", running), poll(running)),
			"not seen to end:\n- bash make → was still running (session id 48213)", "write_stdin"},
		"an action that ended later": {Script(run("git push", running),
			poll("Process exited with code 0\nOutput:\nup")),
			"Actions taken:\n- bash git push → done, do not repeat: up", "running"},
		"an announced end": {
			Script(run("make", running), User("<task-notification>48213<status>killed</status></task-notification>")),
			"bash make → returned: killed", "running"},
		"the end of something else": {
			Script(run("make", running), User("<task-notification>77777<status>killed</status></task-notification>")),
			"was still running", "killed"},
		"secrets": {Script(run("DB_PASS=hunter2_Xx make", "loadConfig\ntoken=Xx00Xx00Xx\nend")), "loadConfig", "Xx"},
	} {
		t.Run(name, func(t *testing.T) {
			lists := listsFor(t, "", 500, c.steps)
			Has(t, lists, c.has)
			Lacks(t, lists, c.lacks)
		})
	}
}

func TestListsOfTheFirstReleaseAreBroughtUpToDate(t *testing.T) {
	t.Parallel()
	const earlier = `[CONTEXT SUMMARY]:
## Earlier Work (oldest first; every call here has already run)
Failed:
- bash go test | tail → --- FAIL: TestTax
Actions taken:
- route to=x → done, do not repeat: via A12
- send_refund order=7 → done, do not repeat: re_77
Not listed: 3 earlier calls. Some were actions: check before repeating one.
[END OF CONTEXT SUMMARY]`
	parsed, err := transcript.Parse(Render("chat", User(earlier), Tool("bash", "ok  tax", "command", "go test")), "")
	Must(t, err)
	parsed.Measure()
	lists := record.Lists(analysis.New(parsed, &events.Request{}), "", "", 500).String()
	Has(t, lists, "effect:\n- route to=x → returned: via A12", "taken:\n- send_refund order=7 → done, do not repeat",
		"Not listed: 4 earlier calls. Some may have acted")
	Lacks(t, lists, "TestTax")
}

func TestWhatLaterCommandsMakeOfAnEarlierOne(t *testing.T) {
	t.Parallel()
	run := func(command, result string) Step { return Tool("bash", result, "command", command) }
	search := func(word, line string) Step { return run("rg "+word, strings.Repeat(line+"\n", 20)) }
	server := run("/opt/bin/mailer --port 25 &", "[1] 700")
	broken := run("cargo build", "error: no field rate_a, rate_b or rate_c\nExit code 1")
	for name, c := range map[string]struct {
		steps      []Step
		has, lacks string
	}{
		"started again":      {Script(server, run("/opt/bin/mailer --port 25 &", "[1] 811")), "pid 811", "700"},
		"a refused start":    {Script(server, run("/opt/bin/mailer --port 25 &", "User denied it")), "700", "again"},
		"killed by name":     {Script(server, run("killall mailer", "")), "a later call stopped it", "running"},
		"by its arguments":   {Script(server, run("pkill -f 'port 25'", "")), "a later call stopped it", "running"},
		"another is killed":  {Script(server, run("pkill -f redis", "")), "still running", "stopped"},
		"only reloaded":      {Script(server, run("pkill -HUP mailer", "")), "still running", "stopped"},
		"killed beforehand":  {Script(run("pkill mailer", ""), server), "still running", "stopped"},
		"a step of a chain":  {Script(broken, run("cargo build && cargo doc", "error: a link")), "a link", "no field"},
		"a chain that ended": {Script(broken, run("make gen && cargo build", "Exit code 0")), "exit 0", "Failed"},
		"a step not reached": {Script(broken, run("make gen && cargo build", "Exit code 2")), "no field", "again"},
		"a step that is skipped": {Script(broken, run("make gen || cargo build", "Exit code 0")), "no field",
			"again"},
		"half of a chain": {Script(run("make a && make b", "Exit code 2"), run("make a", "Exit code 0")), "Failed",
			"again"},
		"the names of an old failure": {Script(broken, run("cargo build", "Exit code 0")),
			"cargo build → an earlier attempt, run again since · names: rate_", "exit 0 · names"},
		"an edit and a listing": {Script(run("sed -i s/a/b/ a.go; ls", "a.go")), "changed:\n- a.go", "confirmed"},
		"an edit that complains": {Script(run("sed -i s/a/b/ a.go; ls", "sed: can't read a.go\nb\nc\nd")),
			"a.go → not confirmed", "Failed"},
		"a stray name": {Script(server, search("a", "rateLimit")), "mailer", "rateLimit"},
		"several": {Script(search("a", "rateLimit amd64"), search("b", "maxBurst minWait")),
			"- (various messages) · names: minWait, maxBurst, rateLimit", "amd64"},
	} {
		t.Run(name, func(t *testing.T) {
			lists := listsFor(t, "", 500, c.steps)
			Has(t, lists, c.has)
			Lacks(t, lists, c.lacks)
		})
	}
}
