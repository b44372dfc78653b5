package analysis

import (
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// Todos is what the agent has left to do.
type Todos struct {
	Open []events.Todo
	// Age is how many messages before the latest request the list was last updated; 0 if it is newer.
	Age int
	// Snapshot is the list as the transcript's last snapshot gives it.
	Snapshot []events.Todo
}

// todoReplay replays a transcript's todo calls and snapshots in order, so that the newest wins.
type todoReplay struct {
	list     agents.TodoList
	snapshot []events.Todo
	age      int
	// updatedRow is where the last update was read. A snapshot is already ageAtUpdate messages old there.
	updatedRow, ageAtUpdate int
}

func (r *todoReplay) readCall(c *Call, args rawjson.Value) {
	calls := c.Nested
	if agents.IsTodoTool(c.Tool) {
		calls = []toolcall.NestedCall{{Tool: c.Tool, Args: args}}
	}
	c.UpdatesTodos = slices.ContainsFunc(calls, func(n toolcall.NestedCall) bool { return agents.IsTodoTool(n.Tool) })
	if !c.UpdatesTodos {
		return
	}
	var result []byte
	if answer := c.Block.Pair; answer != nil {
		result = answer.AppendText(nil)
		ending := toolcall.Judge(c.Use, toolcall.Result{Text: result}).Ending
		// A script that also runs a command has updated the list even if that command failed.
		refused := c.Effect == toolcall.Plan && toolcall.Refused(result)
		if answer.Failed || refused || ending == toolcall.NotRun {
			return
		}
	}
	for _, call := range calls {
		if r.list.Update(call.Tool, call.Args, result) {
			r.markUpdate(c.Block.Row, 0)
		}
	}
}

func (r *todoReplay) readSnapshot(snapshot notes.Snapshot, row *transcript.Row) {
	r.snapshot = snapshot.Todos
	r.list.Reset(snapshot.Todos)
	r.markUpdate(row, snapshot.Age)
}

func (r *todoReplay) markUpdate(row *transcript.Row, age int) {
	r.updatedRow = row.Index
	r.ageAtUpdate = age
	r.age = age
}

func (r *todoReplay) readRequest(row *transcript.Row) {
	r.age = r.ageAtUpdate + max(1, row.Index-r.updatedRow)
}

// open returns the open items. The event's own list, if it has one, is current and overrides the transcript's.
func (r *todoReplay) open(fromEvent []events.Todo) Todos {
	if fromEvent != nil {
		return Todos{Open: agents.OpenTodos(fromEvent), Snapshot: r.snapshot}
	}
	return Todos{Open: agents.OpenTodos(r.list.Items()), Age: r.age, Snapshot: r.snapshot}
}
