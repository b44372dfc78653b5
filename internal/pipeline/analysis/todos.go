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
	// Unapplied are the scripts whose update could not be read or may not have run, and has not been replaced
	// since. They must stay in the transcript, since Open does not say what they do.
	Unapplied []*Call
	// InDoubt is true when there is such a script, or the last snapshot says that there was.
	InDoubt bool
}

// IsUnapplied reports whether a call is one of Unapplied.
func (t *Todos) IsUnapplied(c *Call) bool { return slices.Contains(t.Unapplied, c) }

// todoReplay replays a transcript's todo calls and snapshots in order, so that the newest wins.
type todoReplay struct {
	// Todos gets its open items last, from the list.
	Todos
	list agents.TodoList
	// updatedRow is where the last update was read. A snapshot is already ageAtUpdate messages old there.
	updatedRow, ageAtUpdate int
}

func (r *todoReplay) readCall(c *Call, args rawjson.Value) {
	calls := c.Nested
	isDirect := agents.IsTodoTool(c.Tool, args)
	if isDirect {
		calls = []toolcall.NestedCall{{Tool: c.Tool, Args: args}}
	}
	c.UpdatesTodos = slices.ContainsFunc(calls, isTodoCall)
	if !c.UpdatesTodos {
		return
	}
	var result []byte
	ranToEnd := isDirect || len(calls) == 1 && calls[0].Leading // a call that still waits for its result counts
	if answer := c.Block.Pair; answer != nil {
		result = answer.AppendText(nil)
		outcome := toolcall.Judge(c.Use, toolcall.Result{Text: string(result)})
		// A script that also runs a command has updated the list even if that command failed.
		refused := answer.Failed || c.Effect == toolcall.Plan && toolcall.Refused(string(result))
		if refused && len(calls) == 1 || outcome.Ending == toolcall.NotRun {
			return
		}
		ranToEnd = isDirect || !refused && toolcall.RanToEnd(string(result), outcome)
	}
	for _, call := range calls {
		ran := !call.Conditional && (ranToEnd || call.Leading && c.Effect != toolcall.Plan)
		switch {
		case !isTodoCall(call):
		case !ran:
			r.doubt(c)
		case call.Computed:
			r.Unapplied = nil // whatever it wrote has replaced what they did
			r.doubt(c)
		case r.list.Update(call.Tool, call.Args, result):
			r.markUpdate(c.Block.Row, 0)
			r.Unapplied = nil
			r.InDoubt = false
		}
	}
}

func isTodoCall(call toolcall.NestedCall) bool { return agents.IsTodoTool(call.Tool, call.Args) }

func (r *todoReplay) doubt(c *Call) {
	r.Unapplied = append(r.Unapplied, c)
	r.InDoubt = true
}

func (r *todoReplay) readSnapshot(snapshot notes.Snapshot, row *transcript.Row) {
	r.Snapshot = snapshot.Todos
	r.list.Reset(snapshot.Todos)
	r.markUpdate(row, snapshot.Age)
	r.InDoubt = snapshot.InDoubt
	if !snapshot.InDoubt {
		r.Unapplied = nil
	}
}

func (r *todoReplay) markUpdate(row *transcript.Row, age int) {
	r.updatedRow = row.Index
	r.ageAtUpdate = age
	r.Age = age
}

func (r *todoReplay) readRequest(row *transcript.Row) {
	r.Age = r.ageAtUpdate + max(1, row.Index-r.updatedRow)
}

// open returns the open items. The event's own list, if it has one, is current and overrides the transcript's.
func (r *todoReplay) open(fromEvent []events.Todo) Todos {
	if fromEvent != nil {
		return Todos{Open: agents.OpenTodos(fromEvent), Snapshot: r.Snapshot}
	}
	r.Open = agents.OpenTodos(r.list.Items())
	return r.Todos
}
