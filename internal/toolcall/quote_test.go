package toolcall

import (
	"strings"
	"testing"

	kit "github.com/compactd/compactd/internal/testkit"
)

// filler makes an output too long to be quoted whole.
var filler = strings.Repeat("compiling the next package\n", 20)

func TestWhatIsQuotedDependsOnTheCall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule         string
		use          Use
		result, want string
	}{
		{"nothing of a file", describe("read", `{"path":"a"}`), "package a", ""},
		{"nothing of a todo list", describe("TodoWrite", `{"todos":[]}`), "Todos updated.", ""},
		{"a small lookup whole", shell("git branch"), "* main\n  topic", "* main ⏎ topic"},
		{
			"280 bytes are still small", shell("ls"), strings.Repeat("a", 140) + "\n" + strings.Repeat("b", 139),
			strings.Repeat("a", 140) + " ⏎ " + strings.Repeat("b", 139),
		},
		{"nothing of a large one", shell("git log"), filler, ""},
		{"the last two lines of a command", shell("make"), filler + "linked\n42 tests", "linked ⏎ 42 tests"},
		{"lines with no word are passed over", shell("make"), filler + "a\n\n=====\nb\n...", "a ⏎ b"},
		{"a progress bar is many lines", shell("make"), filler + "10%\r60%\r100%", "60% ⏎ 100%"},
		{"an error is not passed over", shell("make"), filler + "error: no tax\na\nb", "error: no tax ⏎ b"},
		{"unless the exit was clean", shell("make"), "Exit code 0\n" + filler + "error: no tax\na\nb", "a ⏎ b"},
		{"or it is far from the end", shell("make"), "error: no tax\n" + filler + "a\nb", "a ⏎ b"},
		{"the text of an MCP result", describe("pay", `{}`), `{"content":[{"type":"text","text":"Paid."}]}`, "Paid."},
		{"a report as prose", describe("Task", `{}`), "Found it.\nSee a.go.", "Found it. See a.go."},
		{"a report may be longer", describe("Task", `{}`), filler, strings.Join(strings.Fields(filler), " ")},
		{"a report as a record", describe("Task", `{}`), `{"summary":"Found it."}`, `summary="Found it."`},
	} {
		kit.Equal(t, c.rule, Judge(c.use, Result{Text: c.result}).Quote, c.want)
	}
}

func TestALongAnswerIsQuotedAtBothEnds(t *testing.T) {
	t.Parallel()
	quote := Judge(describe("book_room", `{}`), Result{Text: "Booked room 4.\n" + filler + "Reference B-77."}).Quote
	kit.Has(t, quote, "Booked room 4.", "…", "Reference B-77.")
	kit.Equal(t, "short", len(quote) <= smallBytes, true)
}

func TestWhichLineGivesAFailuresCause(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]bool{
		"tax.c:7: error: stray brace":          true,
		"--- FAIL: TestTax (0.00s)":            true,
		"tax_test.go:77: expected 4, got 5":    true,
		"KeyError: 'rate'":                     true,
		"java.io.IOException: closed":          true,
		"E   assert 4 == 5":                    true,
		"sh: taxc: not found":                  true,
		"write a.o: No space left on device":   true,
		"compiling errors.go":                  false,
		"0 failures":                           false,
		"raise KeyError(name)":                 false,
		"at Object.fail (tax.js:7)":            false,
		"--- PASS: TestParseError (0.00s)":     false,
		"✓ shows an error for a negative rate": false,
	} {
		quote := Judge(shell("make"), Result{Text: "Exit code 1\n" + filler + line + "\n" + filler + "bye"}).Quote
		kit.Equal(t, line, quote != "bye", want)
	}
}

func TestAFailureQuotesItsFirstTwoCausesAndItsEnd(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat(filler, 200)
	for _, c := range []struct{ rule, output, want string }{
		{
			"later causes follow from the first",
			"error 1\nerror 2\nerror 3\n" + filler + "bye", "error 1 ⏎ error 2 ⏎ bye",
		},
		{"a cause at the end stands once", filler + "error 1", "error 1"},
		{"so does one that is repeated", "error 1\n" + filler + "error 1", "error 1"},
		{"colours do not hide it", "\x1b[31merror\x1b[0m 1\n" + filler + "bye", "error 1 ⏎ bye"},
		{"both ends of a huge output are read", "error 1\n" + huge + "error 2\nbye", "error 1 ⏎ error 2 ⏎ bye"},
	} {
		kit.Equal(t, c.rule, Judge(shell("make"), Result{Text: c.output, IsError: true}).Quote, c.want)
	}
}

func TestARecordIsQuotedAsItsFields(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 90)
	for _, c := range []struct{ rule, record, want string }{
		{"a word has no quotes", `{"id":"re_7","paid":true}`, "id=re_7 paid=true"},
		{"other text has", `{"name":"Ann Lee","note":"","sum":"a=b"}`, `name="Ann Lee" note="" sum="a=b"`},
		{"short values come first", `{"body":"` + long + `","id":7}`, "id=7 body=" + long},
		{"a list keeps its brackets", `{"ids":[1,2]}`, "ids=[1 2]"},
		{"deep values are left out", `{"a":{"b":{"c":{"d":{"e":{"f":1}}}}}}`, "a={b={c={d={…}}}}"},
		{
			"so are all but eight records",
			"[" + strings.Repeat(`{"n":1},`, 20) + "{}]", strings.Repeat("{n=1} ", 8) + "…",
		},
	} {
		kit.Equal(t, c.rule, Judge(describe("get_order", `{}`), Result{Text: c.record}).Quote, c.want)
	}
}

func TestNoLineOfAPrivateKeyIsQuoted(t *testing.T) {
	t.Parallel()
	body := strings.Repeat(strings.Repeat("Xx00", 16)+"\n", 9)
	key := "-----BEGIN PRIVATE KEY-----\n" + body + "-----END PRIVATE KEY-----"
	for _, use := range []Use{shell("./new-key"), describe("create_key", `{}`)} {
		kit.Lacks(t, Judge(use, Result{Text: filler + key}).Quote, "Xx00")
	}
}

func TestAStubThatIsReadAgainKeepsItsWords(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		recorded string
		ending   Ending
		exitCode int
	}{
		{"exit 2 (session id 4): no rule", Exited, 2},
		{"exit -1", Exited, -1},
		{"no result", Unanswered, 0},
		{"returned: exit 1", Returned, 0},
		{"returned: FAILED", Returned, 0},
		// These are wordings of format versions 1 and 2.
		{"FAILED: no rule", Failed, 0},
		{"NOT RUN: denied", NotRun, 0},
		{"ok: 21 lines", Returned, 0},
		{"done, do not repeat: Error: crash on start", Returned, 0},
	} {
		outcome := Judge(shell("make"), stubOf(c.recorded))
		kit.Equal(t, "words", outcome.String(), c.recorded)
		kit.Equal(t, c.recorded, outcome.Ending, c.ending)
		kit.Equal(t, c.recorded+": exit code", outcome.ExitCode, c.exitCode)
	}
}

// Format version 1 wrote stubs without masking them.
func TestAStubThatIsReadAgainHasItsSecretsMasked(t *testing.T) {
	t.Parallel()
	for _, recorded := range []string{"ok: DB_PASSWORD=§", "FAILED: cannot reach postgres://app:§@db/shop"} {
		outcome := Judge(shell("make"), stubOf(strings.Replace(recorded, "§", "hunter2Xy", 1)))
		kit.Equal(t, "words", outcome.String(), strings.Replace(recorded, "§", "[REDACTED]", 1))
		kit.Lacks(t, outcome.Quote, "hunter2Xy")
	}
}

func TestANoticeOfAnEndIsQuotedWithoutItsMarkup(t *testing.T) {
	t.Parallel()
	for notice, want := range map[string]string{
		"<task-notification><task-id>b7</task-id><status>failed</status></task-notification>": "b7 failed",
		"Not from the user.\n<task-notification><output-file>/t/b7</output-file>done":         "done",
		"<subagent_notification>token=hunter2Xy":                                              "token=[REDACTED]",
	} {
		kit.Equal(t, notice, IsEndNotice([]byte(notice)), true)
		kit.Equal(t, notice, QuoteNotice(notice), want)
	}
	kit.Equal(t, "other text", IsEndNotice([]byte("The background task has ended.")), false)
}
