package verify_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/verify"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func analyse(t *testing.T, body []byte) *analysis.Session {
	t.Helper()
	parsed, err := transcript.Parse(body, "")
	Must(t, err)
	parsed.Measure()
	return analysis.New(parsed, &events.Request{})
}

func TestEachPromise(t *testing.T) {
	t.Parallel()
	waiting := func(args string) Step { return Do(Call{Tool: "pay", Args: args, Waiting: true}) }
	snapshot := notes.Snapshot{Todos: []events.Todo{{ID: "1", Content: "Ship", Status: "pending"}}}.String()
	input := []Step{
		0: System("Be careful."),
		1: User("Go."),
		2: Skill("doc", 50),
		3: Say("Hello."),
		4: User("More.\n\n" + snapshot),
		5: waiting("{}"),
	}
	for name, c := range map[string]struct {
		step       int
		becomes    Step
		summarized bool
		want       string
	}{
		"nothing changed":              {1, User("Go."), false, "<nil>"},
		"a result is gone":             {3, waiting("{}"), false, "a call without its result"},
		"the system prompt changed":    {0, System("Be bold."), true, "text of message 1"},
		"the user's words changed":     {1, User("Stop."), false, "text of message 2"},
		"a summary stands for them":    {1, User("Stop."), true, "<nil>"},
		"the latest request changed":   {4, User("Less.\n\n" + snapshot), true, "text of message 6"},
		"the waiting call is gone":     {5, Say("Paid."), false, "lost the call"},
		"a call was rewritten":         {2, Tool("skill_view", "text", "name", "doc", "x", 1), false, "rewrote a call"},
		"a skill is gone, unmarked":    {2, Tool("skill_view", "[cleared]", "name", "doc"), false, "left no marker"},
		"an open todo is not restated": {4, User("More."), false, "lost an open todo"},
	} {
		t.Run(name, func(t *testing.T) {
			output := slices.Clone(input)
			output[c.step] = c.becomes
			err := verify.Check(analyse(t, Render("chat", input)), analyse(t, Render("chat", output)), c.summarized)
			Has(t, fmt.Sprint(err), c.want)
		})
	}
}
