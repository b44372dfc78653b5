package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// todoList replays a transcript's todo calls and snapshots in order, so the newest wins.
type todoList struct {
	items []events.Todo
	// age is how many messages before the latest request the list was last updated.
	age int
	// updatedRow is where that update was read, and olderBy its age at that place.
	updatedRow, olderBy int
	// source is the call that last changed the list.
	source *call
	// snapshot is the list as the last snapshot gave it.
	snapshot []events.Todo
}

func (s *survey) readTodoCall(c *call) {
	var result []byte
	if b := c.block.Pair; b != nil {
		if result = b.AppendText(nil); b.Failed || refused(result) {
			return
		}
	}
	if items, ok := agents.UpdateTodos(s.todos.items, c.block.Tool, rawjson.Trim(s.text(c.block)), result); ok {
		s.todos = todoList{items: items, updatedRow: c.block.Row.Index, source: c, snapshot: s.todos.snapshot}
	}
}

func (l *todoList) fromSnapshot(snapshot notes.Snapshot, row *transcript.Row) {
	l.items, l.snapshot = slices.Clone(snapshot.Todos), snapshot.Todos
	l.age, l.olderBy, l.updatedRow = snapshot.Age, snapshot.Age, row.Index
}

func (l *todoList) requested(row *transcript.Row) {
	l.age = l.olderBy + max(1, row.Index-l.updatedRow)
}

// settle keeps the open items. The event's own list, if it has one, is current and overrides the transcript's.
func (l *todoList) settle(fromEvent []events.Todo) {
	if fromEvent != nil {
		l.items, l.age = fromEvent, 0
	}
	l.items = agents.OpenTodos(l.items)
}
