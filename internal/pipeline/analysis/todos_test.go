package analysis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	. "github.com/compactd/compactd/internal/testkit"
)

// snapshotOf is a snapshot of one open todo, which is so many messages older than the request.
func snapshotOf(content string, age int) string {
	return notes.Snapshot{Todos: []events.Todo{{ID: "1", Content: content, Status: "pending"}}, Age: age}.String()
}

func contentsOf(todos []events.Todo) string {
	var contents []string
	for _, todo := range todos {
		contents = append(contents, todo.Content)
	}
	return strings.Join(contents, " ")
}

func todoWrite(content, result string) Call {
	return Calling("TodoWrite", result, "todos", []any{Object("content", content, "status", "pending")})
}

func TestTodoCallsAreReplayedInOrder(t *testing.T) {
	t.Parallel()
	create := func(id, subject string) Step { return Tool("TaskCreate", "Task #"+id+" created", "subject", subject) }
	finish := func(id string) Step { return Tool("TaskUpdate", "Updated", "taskId", id, "status", "completed") }
	waiting, failed := todoWrite("B", ""), todoWrite("B", "No.")
	waiting.Waiting, failed.Failed = true, true
	first := Do(todoWrite("A", "Ok."))
	inHandoff := User(handoffOf(notes.Handoff{Snapshot: snapshotOf("Old", 0)}))
	for rule, c := range map[string]struct {
		steps []Step
		want  string
	}{
		"finished items are not open": {Script(Todos("A", "completed", "B", "in_progress", "C", "pending")), "B C"},
		"single items add up":         {Script(create("1", "A"), create("2", "B")), "A B"},
		"an update finds its item":    {Script(create("1", "A"), create("2", "B"), finish("1")), "B"},
		"or an item of a snapshot":    {Script(User(snapshotOf("Old", 0)), create("2", "B"), finish("1")), "B"},
		"a call that waits counts":    {Script(first, Do(waiting)), "B"},
		"one with an error flag not":  {Script(first, Do(failed)), "A"},
		"nor one that was refused":    {Script(first, Do(todoWrite("B", "The user doesn't want to proceed"))), "A"},
		"a snapshot inside a handoff": {Script(inHandoff), "Old"},
		"not a snapshot in a page":    {Script(first, Tool("fetch", snapshotOf("Old", 0))), "A"},
		"not one that the model says": {Script(first, Say(snapshotOf("Old", 0))), "A"},
	} {
		Equal(t, rule, contentsOf(inFormat(t, "anthropic", User("Go."), c.steps).Todos.Open), c.want)
	}
}

func TestAListsAgeCountsTheMessagesUpToTheLatestRequest(t *testing.T) {
	t.Parallel()
	list, done, next := Todos("A", "pending"), Say("Done."), User("Next.")
	for rule, c := range map[string]struct {
		steps []Step
		want  int
	}{
		"work after the list adds nothing":    {Script(list, Work("a", 4, 5)), 0},
		"each request measures again":         {Script(list, done, next, done, next), 5},
		"work after the request adds nothing": {Script(list, done, next, Work("a", 4, 5)), 3},
		"an update makes it current":          {Script(list, done, next, list), 0},
		"a snapshot brings its age":           {Script(done, User(snapshotOf("A", 7))), 7},
		"and grows older from there":          {Script(done, User(snapshotOf("A", 7)), done, next), 9},
		"a request after it in one message":   {Script(done, User(snapshotOf("A", 0)+"\n\nNext.")), 1},
		"a request before it in one message":  {Script(done, User("Next.\n\n"+snapshotOf("A", 7))), 7},
	} {
		Equal(t, rule, analyse(t, User("Go."), c.steps).Todos.Age, c.want)
	}
}

func TestTheEventsOwnListOverridesTheTranscripts(t *testing.T) {
	t.Parallel()
	own := []events.Todo{{ID: "1", Content: "Own", Status: "pending"}, {ID: "2", Content: "X", Status: "completed"}}
	for rule, c := range map[string]struct {
		todos []events.Todo
		want  string
		age   int
	}{
		"no list":       {nil, "Old", 4},
		"a list":        {own, "Own", 0},
		"an empty list": {[]events.Todo{}, "", 0},
	} {
		todos := withRequest(t, events.Request{Todos: c.todos}, User("Go.\n\n"+snapshotOf("Old", 4))).Todos
		Equal(t, rule, contentsOf(todos.Open), c.want)
		Equal(t, rule+", age", todos.Age, c.age)
		Equal(t, rule+", the snapshot", contentsOf(todos.Snapshot), "Old")
	}
}

func TestAScriptsUpdateCountsOnlyIfItSurelyRan(t *testing.T) {
	t.Parallel()
	const update = `await tools.update_plan({plan: [{step: "B", status: "pending"}]});`
	const build = `await tools.exec_command({cmd: "make"});`
	const completed, failed = "Script completed\nOutput:\n", "Script failed\nScript error:\nboom"
	script := func(code, result string) Step { return Do(Call{Tool: "exec", Args: code, Result: result}) }
	conditional := script("if (ready) { "+update+" }", completed)
	computed := script("await tools.update_plan({plan: makePlan()});", completed)
	doubting := notes.Snapshot{Todos: []events.Todo{{ID: "1", Content: "S", Status: "pending"}}, InDoubt: true}
	for rule, c := range map[string]struct {
		steps     []Step
		open      string
		unapplied int
		inDoubt   bool
	}{
		"it ran to its end":                    {Script(script(build+update, completed)), "B", 0, false},
		"it failed after the update":           {Script(script(update+build, failed)), "B", 0, false},
		"it failed, perhaps before the update": {Script(script(build+update, failed)), "A", 1, true},
		"the update is under a condition":      {Script(conditional), "A", 1, true},
		"the list is computed":                 {Script(computed), "A", 1, true},
		"doubts add up":                        {Script(conditional, conditional), "A", 2, true},
		"a computed list replaces them":        {Script(conditional, conditional, computed), "A", 1, true},
		"a plain update ends them":             {Script(conditional, Todos("C", "pending")), "C", 0, false},
		"so does a snapshot":                   {Script(conditional, User(snapshotOf("S", 0))), "S", 0, false},
		"unless it is in doubt too":            {Script(conditional, User(doubting.String())), "S", 1, true},
	} {
		todos := analyse(t, User("Go."), Todos("A", "pending"), c.steps).Todos
		Equal(t, rule, contentsOf(todos.Open), c.open)
		Equal(t, rule+", unapplied", len(todos.Unapplied), c.unapplied)
		Equal(t, rule+", in doubt", todos.InDoubt, c.inDoubt)
	}
}

func TestARefusalLeavesAScriptOfSeveralUpdatesInDoubt(t *testing.T) {
	t.Parallel()
	const update = `await tools.update_plan({plan: [{step: "B", status: "pending"}]});`
	for updates, want := range map[int]bool{1: false, 2: true} {
		refused := Call{Tool: "exec", Args: strings.Repeat(update, updates), Result: "Error: the plan is not valid"}
		s := analyse(t, User("Go."), Todos("A", "pending"), Do(refused))
		Equal(t, "open", contentsOf(s.Todos.Open), "A")
		Equal(t, fmt.Sprint("unapplied, of ", updates), s.Todos.IsUnapplied(s.Calls[1]), want)
	}
}
