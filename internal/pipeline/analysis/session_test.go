package analysis_test

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

func analyse(t *testing.T, parts ...any) *analysis.Session {
	t.Helper()
	parsed, err := transcript.Parse(Render("chat", parts...), "")
	Must(t, err)
	parsed.Measure()
	return analysis.New(parsed, &events.Request{Options: events.Options{KeepTools: []string{"memory"}}})
}

func lastBlock(s *analysis.Session) *transcript.Block {
	return s.Transcript.Blocks[len(s.Transcript.Blocks)-1]
}

func TestTheClassOfABlock(t *testing.T) {
	t.Parallel()
	marker := "[skill_view] name=doc (9 chars)\n" + notes.Marker("skill_view(name='doc')")
	launch := Call{Tool: "Skill", Args: `{"skill":"doc"}`, Result: "Launching skill: doc", Then: "The rules."}
	for name, c := range map[string]struct {
		step Step
		want analysis.Class
	}{
		"a request":               {User("Fix it."), analysis.UserWords},
		"a reply":                 {Say("Fixed."), analysis.Unclassified},
		"a command's echo":        {User("<bash-stdout>ok</bash-stdout>"), analysis.Output},
		"project rules":           {User("<system-reminder>Use tabs.</system-reminder>"), analysis.Instructions},
		"a result as text":        {User("[read_file for 'a'] Result:\ntext"), analysis.Output},
		"a result":                {Tool("read_file", "text", "path", "a"), analysis.Output},
		"a stub":                  {Tool("read_file", "[pruned: read_file a → ok | 9 chars]"), analysis.Stub},
		"an answer to a question": {Tool("clarify", "Use blue."), analysis.UserAnswer},
		"a kept tool's result":    {Tool("memory", "text"), analysis.KeptOutput},
		"a skill":                 {Skill("doc", 10), analysis.SkillBody},
		"a launched skill":        {Do(launch), analysis.SkillBody},
		"a failed load":           {Tool("skill_view", `{"success":false}`, "name", "doc"), analysis.Output},
		"a marker":                {Tool("skill_view", marker, "name", "doc"), analysis.SkillMarker},
		"a marker in a web page":  {Tool("fetch", marker), analysis.Output},
	} {
		s := analyse(t, User("Go."), Say("Yes."), c.step)
		Equal(t, name, s.Of(lastBlock(s)).Class, c.want)
	}
}

func TestWhyASkillIsProtected(t *testing.T) {
	t.Parallel()
	doc := Skill("doc", 200)
	later := func(request string) []Step { return Script(Say("Done."), User(request), Work("a", 3, 5)) }
	for name, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"stale":          {Script(doc, later("Next.")), ""},
		"part of a word": {Script(doc, later("Use doc-builder.")), ""},
		"reused":         {Script(doc, doc, later("Next.")), "loaded more than once"},
		"recent":         {Script(doc, Say("Done."), User("Next.")), "loaded in the last 5 messages"},
		"in this turn":   {Script(doc, Work("a", 3, 5)), "loaded since the latest request"},
		"named":          {Script(doc, later("Follow Doc.")), "named by the user"},
		"task": {Script(doc, Todos("Follow the doc skill", "in_progress"), later("Next.")),
			"named by the task in progress"},
		"a later task": {Script(doc, Todos("Follow the doc skill", "pending"), later("Next.")), ""},
		"tiny":         {Script(Skill("doc", 1), later("Next.")), "shorter than its marker"},
	} {
		Equal(t, name, analyse(t, User("Go."), c.steps).Skills[0].Protection, c.want)
	}
}

func TestTheNewestTodoListWins(t *testing.T) {
	t.Parallel()
	snapshot := User(notes.Snapshot{Todos: []events.Todo{{ID: "1", Content: "Old", Status: "pending"}}}.String())
	failed := Tool("todo", "Error: no", "todos", []any{Object("id", "1", "content", "Bad")})
	for name, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"a later call":     {Script(snapshot, Todos("New", "pending")), "[{1 New pending}], age 0"},
		"a later snapshot": {Script(Todos("New", "pending"), snapshot), "[{1 Old pending}], age 0"},
		"all done":         {Script(Todos("A", "pending"), Todos("A", "completed")), "[], age 0"},
		"a failed call":    {Script(Todos("A", "pending"), failed), "[{1 A pending}], age 0"},
		"a request since":  {Script(Todos("A", "pending"), Say("Ok."), User("Next.")), "[{1 A pending}], age 3"},
	} {
		todos := analyse(t, User("Go."), c.steps).Todos
		Equal(t, name, fmt.Sprintf("%v, age %d", todos.Open, todos.Age), c.want)
	}
}

func TestAnEarlierHandoffIsNoPartOfTheRequest(t *testing.T) {
	t.Parallel()
	s := analyse(t, User(notes.Frame([]string{"## Goal\nShip."})+"\n\nFix it."), Say("Ok."))
	Equal(t, "summary", s.Previous.Summary, "## Goal\nShip.")
	Equal(t, "request", s.Request.Blocks[0].Text(), "Fix it.")
}

func TestAnErrorFlagThatIsFalseIsAnExitCodeOnlyForToolsThatSetItSo(t *testing.T) {
	t.Parallel()
	for tool, want := range map[string]toolcall.Ending{"Bash": toolcall.Exited, "shell": toolcall.Returned} {
		body := `[{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"` + tool +
			`","input":{"command":"make"}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x","is_error":false}]}]`
		parsed, err := transcript.Parse([]byte(body), "")
		Must(t, err)
		parsed.Measure()
		s := analysis.New(parsed, &events.Request{})
		Equal(t, tool, s.Outcome(s.Calls[0]).Ending, want)
	}
}
