package record_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

const ample = 100_000

// folded is a session of which every block leaves.
type folded struct {
	session *analysis.Session
	events  []record.Event
}

func fold(t *testing.T, archive record.Archive, parts ...any) (f folded) {
	t.Helper()
	parsed, err := transcript.Parse(Render("anthropic", parts...), "")
	Must(t, err)
	parsed.Measure()
	f.session = analysis.New(parsed, &events.Request{})
	for _, block := range f.session.Transcript.Blocks {
		if event, found := record.EventOf(f.session, block, archive); found {
			f.events = append(f.events, event)
		}
	}
	return f
}

func (f folded) log(room int) notes.Log { return record.Log(f.session, f.events, nil, room) }

func logOf(t *testing.T, parts ...any) notes.Log {
	t.Helper()
	return fold(t, "", append([]any{User("Fix the tax.")}, parts...)...).log(ample)
}

// after returns the first message of a session that was compacted before.
func after(log string) Step { return User(notes.Frame([]string{log}) + "\n\nGo on.") }

func bash(command, result string) Step { return Tool("bash", result, "command", command) }

func edit(path string) Step { return Tool("edit", "Updated.", "path", path) }

func linesOf(log notes.Log) string {
	var lines []string
	for _, entry := range log.Entries {
		lines = append(lines, entry.Line)
	}
	return strings.Join(lines, "\n")
}

func TestWhatTheLogSaysOfEachStep(t *testing.T) {
	t.Parallel()
	const finding = "The total is a cent short, because the tax is truncated where the invoice expects it rounded."
	const ended = "<task-notification><status>completed</status></task-notification>"
	for _, c := range []struct {
		rule  string
		steps []Step
		want  string
	}{
		{"a command", Script(bash("make", "Exit code 2\nno rule")), "#1 bash make → exit 2: no rule"},
		{"a read", Script(Tool("read", "text", "path", "a.go")), "#1 read a.go → returned [read]"},
		{"an unknown tool", Script(Tool("sync", "queued")), "#1 sync → returned: queued [may have acted]"},
		{
			"an action whose answer speaks of an error",
			Script(Tool("create_issue", `{"title":"Error: crash on start","number":12}`)),
			`#1 create_issue → returned: title="Error: crash on start" number=12 [action]`,
		},
		{
			"an action that failed may have acted in part",
			Script(bash("git push", "Exit code 1")), "#1 bash git push → exit 1 [action]",
		},
		{
			"an action that did not run has not",
			Script(bash("git push", "[Tool execution skipped]")),
			"#1 bash git push → did not run: [Tool execution skipped]",
		},
		{
			"a call with no result",
			Script(Do(Call{Tool: "pay", Args: "{}", Waiting: true})), "#1 pay → no result [action]",
		},
		{"a todo list has only a number", Script(Todos("Ship", "pending"), edit("a")), "#2 edit a → returned"},
		{
			"a thought is the assistant's words",
			Script(Tool("think", "Noted.", "mood", "ok", "thought", "Round first.")), "#1 you said: Round first.",
		},
		{"a few words beside a call say nothing", Script(edit("a").Saying("Let me fix it.")), "#1 edit a → returned"},
		{
			"a finding is quoted",
			Script(edit("a").Saying(finding)), "#1 you said: " + finding + "\n#1 edit a → returned",
		},
		{"a report has its own section", Script(edit("a"), Say(finding), User("Thanks.")), "#1 edit a → returned"},
		{
			"a notice follows the last call",
			Script(edit("a"), User(ended)), "#1 edit a → returned\n#1 notice: completed",
		},
		{"a user who quotes one is no notice", Script(User("What is a " + ended + "?")), ""},
		{"equal calls in a row share a line", Script(edit("a"), edit("a"), edit("a")), "#1-3 edit a → returned"},
		{
			"a range holds no other call",
			Script(edit("a"), Todos("Ship", "pending"), edit("a")), "#1 edit a → returned\n#3 edit a → returned",
		},
		{
			"a later run does not replace an earlier one",
			Script(bash("make", "Exit code 2"), bash("make", "Exit code 0")),
			"#1 bash make → exit 2\n#2 bash make → exit 0",
		},
		{
			"a stub's words stay, without its secrets",
			Script(bash("make", "[pruned: bash make → FAILED: bad token=hunter2Xy | 900 chars]")),
			"#1 bash make → FAILED: bad token=[REDACTED]",
		},
	} {
		Equal(t, c.rule, linesOf(logOf(t, c.steps)), c.want)
	}
}

func TestAnArchivedCallSaysHowToGetItBack(t *testing.T) {
	t.Parallel()
	log := fold(t, "123456789012345678", User("Go."), bash("ls", "a.go")).log(ample)
	Equal(t, "line", linesOf(log), "#1 bash ls → returned: a.go · recall 123456789012345678:2-3 [read]")
}

func TestWhichFilesTheLogNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule  string
		steps []Step
		want  string
	}{
		{"each once, the newest last", Script(edit("a.go"), edit("b.go"), edit("a.go")), "b.go a.go"},
		{
			"one base name in two folders is two files",
			Script(edit("tax/a.go"), edit("cart/a.go")), "tax/a.go cart/a.go",
		},
		{"two spellings are one file", Script(edit("./a.go"), edit("a.go"), edit("/work/a.go")), "/work/a.go"},
		{"the shell writes too", Script(bash("cd tax && echo 7 > rate", "")), "tax/rate"},
		{"a read writes nothing", Script(bash("cat a.go", "text")), ""},
		{"nor does a command that failed", Script(bash("cp a b", "Exit code 1")), ""},
		{"nor an edit that objects", Script(Tool("edit", "No match for the old text.", "path", "a.go")), ""},
	} {
		Equal(t, c.rule, strings.Join(logOf(t, c.steps).Files, " "), c.want)
	}
}

func TestFilesTakeAThirdOfTheRoomAndTheNewestStay(t *testing.T) {
	t.Parallel()
	steps := Script(User("Go."))
	for i := range 100 {
		steps = append(steps, edit(fmt.Sprintf("shop/part%d.go", i)))
	}
	const room = 300
	log := fold(t, "", steps).log(room)
	Has(t, log.String(), "Files you wrote: …, ", ", shop/part99.go\n", "#100 edit")
	Equal(t, "within a third", tokens.Estimate(strings.Join(log.Files, ", ")) <= room/3, true)
}

func TestReadsGoFirstThenTheOldestAndActionsLast(t *testing.T) {
	t.Parallel()
	answer := Prose("answer", 40) // so that each entry is longer than the line that counts it
	f := fold(t, "", User("Go."),
		Tool("refund", answer), Tool("sync", answer), bash("make", answer), bash("ls", answer),
		Tool("pay", answer), Tool("rotate", answer), bash("make test", answer), bash("pwd", answer))
	staying := []int{1, 2, 3, 4, 5, 6, 7, 8}
	var gone []int
	for room := tokens.Estimate(f.log(ample).String()); room >= 0; room-- {
		log := f.log(room)
		staying = slices.DeleteFunc(staying, func(number int) bool {
			stays := slices.ContainsFunc(log.Entries, func(e notes.Entry) bool { return e.First == number })
			if !stays {
				gone = append(gone, number)
			}
			return !stays
		})
		Equal(t, "calls listed or counted", len(log.Entries)+log.Unlisted.Reads+log.Unlisted.Others, 8)
		Equal(t, "warns", log.Unlisted.MayHaveActed, slices.Contains(gone, 2))
		Equal(t, "fits", len(log.Entries) == 0 || tokens.Estimate(log.String()) <= room, true)
	}
	Equal(t, "the order of leaving", fmt.Sprint(gone), "[4 8 3 7 2 6 1 5]")
}

func TestAFailureNeverOutlastsTheLaterRunOfItsCommand(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"grep tax a.go", "make", "git push"} {
		for _, cause := range []string{"no", "step [action]", Prose("cause", 40)} {
			failure := bash(command, "Exit code 1\n"+cause)
			later := Script(edit("a.go"), bash(command, "Exit code 0\n"+Prose("fixed", 20)), Tool("pay", "Paid."))
			earlier := logOf(t, failure)
			earlier.Numbering = notes.NumberingOf(nil, 2)
			atOnce := fold(t, "", User("Go."), failure, later)
			inTurn := fold(t, "", after(earlier.String()), later)
			for _, f := range []folded{atOnce, inTurn} {
				for room := range 250 {
					if lines := linesOf(f.log(room)); strings.Contains(lines, "exit 1") {
						Has(t, lines, "exit 0")
					}
				}
			}
		}
	}
}

func TestCompactingAgainChangesNoEntry(t *testing.T) {
	t.Parallel()
	for rule, step := range map[string]Step{
		"an answer that speaks of an error": Tool("create_issue", `{"title":"Error: crash on start","number":12}`),
		"a secret that is already masked":   bash("API_KEY=hunter2Xy make", "built"),
		"a command that ends like a secret": bash(`grep -r "password="`, "a.go"),
		"an answer that names a flag":       bash("docker login", "use -p to give one"),
	} {
		first := logOf(t, step)
		Equal(t, rule, fold(t, "", after(first.String())).log(ample).String(), first.String())
	}
}

func TestASparedCallTakesItsPlaceAmongEarlierEntries(t *testing.T) {
	t.Parallel()
	earlier := notes.Log{
		Files: []string{"b.go", "a.go"},
		Entries: []notes.Entry{
			notes.NewEntry(1, 1, "one", notes.Ordinary), notes.NewEntry(3, 3, "three", notes.Ordinary),
		},
		Unlisted:  notes.Unlisted{Reads: 5},
		Numbering: notes.NumberingOf([]int{2}, 9),
	}
	log := fold(t, "", after(earlier.String()), bash("make", ""), edit("b.go")).log(ample)
	Equal(t, "entries", linesOf(log), "#1 one\n#2 bash make → returned\n#3 three\n#9 edit b.go → returned")
	Equal(t, "files", strings.Join(log.Files, " "), "a.go b.go")
	Equal(t, "unlisted", log.Unlisted, earlier.Unlisted)
}

func TestTheListsOfVersion1ComeFirstAndAreMasked(t *testing.T) {
	t.Parallel()
	const lists = "## Earlier Work (oldest first; every call here has already run)\n" +
		"Actions taken:\n- login password=hunter2Xy → ok\nOther calls:\n- terminal make → ok"
	log := fold(t, "", after(lists), edit("a.go")).log(ample)
	Equal(t, "entries", linesOf(log), "- login password=[REDACTED] → ok\n- terminal make → ok\n#1 edit a.go → returned")
}

func TestTheSizeOfALogSetsReadsAndActionsApart(t *testing.T) {
	t.Parallel()
	f := fold(t, "", User("Go."), bash("ls", "a.go"), bash("make", "built"), Tool("refund", "Refunded 250 cents."))
	var added record.Size
	for _, event := range f.events {
		added.Add(event)
	}
	log := f.log(ample)
	for name, size := range map[string]record.Size{"of events": added, "of a log": record.SizeOf(log)} {
		Equal(t, name+": reads", size.Reads, tokens.Estimate(log.Entries[0].Line)+1)
		Equal(t, name+": actions", size.Actions, tokens.Estimate(log.Entries[2].Line)+1)
		Equal(t, name+": the rest", size.All > size.Reads+size.Actions, true)
	}
}

func TestAWrittenFileNeedsRoomOfItsOwn(t *testing.T) {
	t.Parallel()
	f := fold(t, "", User("Go."), edit("a.go"))
	var size record.Size
	size.Add(f.events[0])
	Equal(t, "size", size.All, tokens.Estimate(linesOf(f.log(ample)))+1+tokens.Estimate("a.go")+1)
}

func TestTheFilesGoOnceNoEntryIsLeftToDrop(t *testing.T) {
	t.Parallel()
	Equal(t, "files", len(fold(t, "", User("Go."), edit("a.go")).log(25).Files), 0)
}

func TestNoPartOfTheLogHoldsASecret(t *testing.T) {
	t.Parallel()
	key := "ghp_" + strings.Repeat("Xx00", 9)
	log := logOf(t, edit("keys/"+key).Saying("The key is "+key+", and "+Prose("more", 30)), bash("echo "+key, key))
	Has(t, log.String(), "Files you wrote: keys/[REDACTED]", "you said: The key is [REDACTED]")
	Lacks(t, log.String(), "Xx00")
}

func TestAFailureInAnEarlierListNeverOutlastsALaterRead(t *testing.T) {
	t.Parallel()
	const lists = "## Earlier Work (oldest first)\nFailed:\n- bash ls out → FAILED: no such folder"
	f := fold(t, "", after(lists), bash("ls out", Prose("files", 20)), bash("ls src", Prose("sources", 20)))
	var stages []string
	for room := 200; room >= 0; room-- {
		var calls []string
		for _, entry := range f.log(room).Entries {
			calls = append(calls, strings.Fields(entry.Line)[0])
		}
		stages = append(stages, strings.Join(calls, " "))
	}
	Equal(t, "what stays as the room shrinks", fmt.Sprintf("%q", slices.Compact(stages)), `["- #1 #2" "- #1" "#1" ""]`)
}
