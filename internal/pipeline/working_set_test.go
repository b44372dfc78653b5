package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

const (
	totalFile  = "src/total.go"
	failedTest = "Exit code 1\n--- FAIL: TestTotal\nFAIL"
)

func readTotal() Step { return Tool("read_file", Prose(totalFile, 600), "path", totalFile) }

func editTotal(text string) Step {
	return Tool("edit_file", "ok", "path", totalFile, "old_string", "before", "new_string", text)
}

// builds is work on no file. It fills the tail, so that all before it has to compete for room.
func builds(rounds int) (steps []Step) {
	for i := range rounds {
		steps = append(steps, Tool("terminal", Prose(fmt.Sprint("log", i), 600), "command", fmt.Sprint("make t", i)))
	}
	return steps
}

// Each case has an old text that is still in use, and a twin in which it is not. The
// texts after it are newer and no larger, so by age and size it would be the first to go.
func TestWhatIsStillInUseOutlivesNewerOutput(t *testing.T) {
	otherReads := Work("cold", 12, 600)
	booking := JSON(Object("booking_id", "HAT123", "card", "visa_4421", "seats", strings.Fields(Prose("seats", 40))))
	readSum := Tool("read_file", "func sumOrders() {}\n"+Prose(totalFile, 600), "path", totalFile)
	getBooking := Tool("get_booking", booking, "id", "HAT123")
	readAndFail := Do(readTotal().Calls[0], Calling("terminal", failedTest, "command", "go test ./..."))
	survey := Prose("survey", 600)
	for name, c := range map[string]struct {
		text        string
		inUse, twin []Step
	}{
		"a file that is being edited": {
			text:  Prose(totalFile, 600),
			inUse: Script(readTotal(), otherReads, editTotal("one"), editTotal("two"), editTotal("three")),
			twin:  Script(readTotal(), otherReads),
		},
		"a file that the agent's words name": {
			text:  Prose(totalFile, 600),
			inUse: Script(readTotal(), otherReads, small(1).Saying("It is in total.go, so I will fix total.go.")),
			twin:  Script(readTotal(), otherReads, small(1).Saying("I will look for the fault.")),
		},
		"a file with a symbol that the agent's words name": {
			text:  Prose(totalFile, 600),
			inUse: Script(readSum, otherReads, small(1).Saying("The fault is in sumOrders.")),
			twin:  Script(readSum, otherReads, small(1).Saying("The fault is in sumRefunds.")),
		},
		"a file that the todos name": {
			text:  Prose(totalFile, 600),
			inUse: Script(readTotal(), otherReads, Todos("Fix src/total.go", "pending")),
			twin:  Script(readTotal(), otherReads, Todos("Fix the fault", "pending")),
		},
		"a small record": {
			text:  booking,
			inUse: Script(getBooking, builds(12)),
			twin:  Script(Tool("terminal", booking, "command", "make fixtures"), builds(12)),
		},
		"a record that no later action changed": {
			text:  booking,
			inUse: Script(getBooking, Tool("cancel_booking", "cancelled", "id", "CAP456"), builds(12)),
			twin:  Script(getBooking, Tool("cancel_booking", "cancelled", "id", "HAT123"), builds(12)),
		},
		"a file beside a failure that no later run replaced": {
			text:  Prose(totalFile, 600),
			inUse: Script(readAndFail, Tool("terminal", "ok", "command", "npm run lint"), builds(12)),
			twin:  Script(readAndFail, Tool("terminal", "ok  shop 0.2s", "command", "go test ./..."), builds(12)),
		},
		"a delegated report": {
			text:  survey,
			inUse: Script(Tool("Task", survey, "description", "survey"), builds(12)),
			twin:  Script(Tool("terminal", survey, "command", "make survey"), builds(12)),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				// The bulky round makes old calls fold, so a text stays only if its round is spared.
				stays := func(script []Step) bool {
					out := s.compact(10_000, opening(), script, bulky(2), builds(4))
					Equal(s, "status", out.Status, events.Pruned)
					return strings.Contains(out.Text("result"), c.text)
				}
				Equal(s, "it stays while in use", stays(c.inUse), true)
				Equal(s, "its twin stays", stays(c.twin), false)
			})
		})
	}
}

func TestAFilesOldTextNeverStaysWithoutTheEditsThatFollowed(t *testing.T) {
	large := editTotal("EDITED " + Prose("edit", 2500))
	patch := Tool("apply_patch", "Done.", "input", "*** Begin Patch\n*** Update File: src/other.go\n+"+
		Prose("other", 2500)+"\n*** Update File: "+totalFile+"\n-before\n+EDITED\n*** End Patch")
	shell := func(command, result string) Step { return Tool("terminal", result, "command", command) }
	readBoth := shell("cat src/other.go "+totalFile, Prose(totalFile, 600))
	sed := "sed -i 's/before/EDITED " + strings.Join(strings.Fields(Prose("edit", 2500)), " ") + "/' "
	for name, c := range map[string]struct{ read, edit Step }{
		"a small edit":                   {readTotal(), editTotal("EDITED")},
		"a large edit":                   {readTotal(), large},
		"the second file of a patch":     {readTotal(), patch},
		"the second file of a read":      {readBoth, large},
		"the second file of a sed":       {readTotal(), shell(sed+"src/other.go "+totalFile, "")},
		"a sed before a test that fails": {readTotal(), shell(sed+totalFile+" && go test ./...", failedTest)},
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				body := s.body(opening(), c.read, c.edit, bulky(1), bulky(2), builds(6))
				stayed := false
				for target := 1000; target <= 12_000; target += 1000 {
					out := s.run(events.Request{Transcript: body, Threshold: 12_000, Target: target})
					if strings.Contains(out.Text("result"), Prose(totalFile, 600)) {
						stayed = true
						Equal(s, fmt.Sprint("the edit stays at a target of ", target),
							strings.Contains(out.Text("call"), "EDITED"), true)
					}
				}
				Equal(s, "the old text stayed at some target", stayed, true)
			})
		})
	}
}

func TestAFileThatWasJustReadOutlivesOneThatWasReadTwiceBefore(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		older := Prose("older", 1500)
		readOlder := Tool("read_file", older, "path", "src/older.go")
		peek := Tool("read_file", "package shop", "path", "src/older.go", "limit", 1)
		newer := Tool("read_file", Prose("newer", 1500), "path", "src/newer.go")
		out := s.compact(7000, opening(), peek, readOlder, builds(10), newer, bulky(1), small(2))
		Has(s, out.Text("result"), Prose("newer", 1500))
		Lacks(s, out.Text(), older)
	})
}
