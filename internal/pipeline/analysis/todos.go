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
	items    []events.Todo
	snapshot []events.Todo
	age      int
	// updatedRow is where the last update was read. A snapshot is already ageAtUpdate messages old there.
	updatedRow, ageAtUpdate int
}

func (r *todoReplay) readCall(call *transcript.Block, args rawjson.Value) {
	var result []byte
	if call.Pair != nil {
		result = call.Pair.AppendText(nil)
		if call.Pair.Failed || toolcall.Refused(result) {
			return
		}
	}
	if items, updated := agents.UpdateTodos(r.items, call.Tool, args, result); updated {
		r.update(items, call.Row, 0)
	}
}

func (r *todoReplay) readSnapshot(snapshot notes.Snapshot, row *transcript.Row) {
	r.snapshot = snapshot.Todos
	r.update(slices.Clone(snapshot.Todos), row, snapshot.Age)
}

func (r *todoReplay) update(items []events.Todo, row *transcript.Row, age int) {
	r.items = items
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
	return Todos{Open: agents.OpenTodos(r.items), Age: r.age, Snapshot: r.snapshot}
}
