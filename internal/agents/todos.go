package agents

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
)

// todoTool describes a tool that keeps the todo list.
type todoTool struct {
	tool  string
	style todoStyle
	// listArg holds the items; textKey and idKey are members of an item.
	listArg, textKey, idKey string
}

type todoStyle uint8

const (
	// wholeList calls carry the whole list, as items or as numbered lines.
	wholeList todoStyle = iota
	// echoedList calls may carry only changes, and their result repeats the whole list.
	echoedList
	// createsItem calls add one item, whose id is in the result.
	createsItem
	// updatesItem calls change one item.
	updatesItem
)

var (
	numberedTodo = regexp.MustCompile(`^\s*(?:(\w+)[.)]|[-*])?\s*\[([\w -]+)\]\s*(.+?)\s*$`)
	createdID    = regexp.MustCompile(`#(\w+)|"(?:id|taskId)":\s*"?([\w-]+)`)
)

func findTodoTool(tool string) (todoTool, bool) {
	return find(known.todoTools, func(t todoTool) bool { return t.tool == tool })
}

// TodoList replays an agent's todo calls. The zero value is empty.
type TodoList struct {
	items []events.Todo
	// places finds an item by its id, so that many small updates take linear time.
	places map[events.TodoID]int
}

// Items returns the list, finished items included.
func (l *TodoList) Items() []events.Todo { return l.items }

// Reset replaces the whole list.
func (l *TodoList) Reset(items []events.Todo) {
	*l = TodoList{}
	for _, item := range items {
		l.add(item)
	}
}

// Update applies a call. It reports false if the call says nothing about the list.
func (l *TodoList) Update(tool string, args rawjson.Value, result []byte) bool {
	t, ok := findTodoTool(tool)
	if !ok {
		return false
	}
	switch t.style {
	case createsItem:
		item := t.item(args)
		if id := createdID.FindSubmatch(result); id != nil {
			item.ID = events.TodoID(cmp.Or(string(id[1]), string(id[2])))
		}
		item.ID = cmp.Or(item.ID, events.TodoID(strconv.Itoa(len(l.items)+1)))
		l.merge(item)
		return item.Content != ""
	case updatesItem:
		l.merge(t.item(args))
		return true
	case echoedList:
		echo := rawjson.Trim(result)
		if rawjson.Check(echo) == nil && echo.Get(t.listArg).IsArray() {
			l.Reset(t.items(echo.Get(t.listArg)))
			return true
		}
	case wholeList:
	}

	items := args.Get(t.listArg)
	switch {
	case items.IsNull():
		return false
	case args.Get("merge").Is("true"):
		for _, item := range t.items(items) {
			l.merge(item)
		}
	default:
		l.Reset(t.items(items))
	}
	return true
}

// merge updates the item with the change's id, or adds one.
func (l *TodoList) merge(change events.Todo) {
	at, found := l.places[change.ID]
	if !found {
		l.add(change)
		return
	}
	item := &l.items[at]
	item.Content = cmp.Or(change.Content, item.Content)
	item.Status = cmp.Or(change.Status, item.Status)
}

func (l *TodoList) add(item events.Todo) {
	if strings.TrimSpace(item.Content) == "" {
		return
	}
	if l.places == nil {
		l.places = map[events.TodoID]int{}
	}
	l.places[item.ID] = len(l.items)
	l.items = append(l.items, item)
}

// items reads a list given as objects or as lines of text. An item with no id gets its position.
func (t todoTool) items(list rawjson.Value) []events.Todo {
	if inner := rawjson.Trim(list.AppendText(nil)); inner.IsArray() && rawjson.Check(inner) == nil {
		list = inner // models sometimes encode the list twice
	}
	var items []events.Todo
	for line := range strings.Lines(list.Text()) {
		if match := numberedTodo.FindStringSubmatch(line); match != nil {
			items = append(items, events.Todo{ID: events.TodoID(match[1]), Status: match[2], Content: match[3]})
		} else if text := strings.TrimSpace(line); text != "" {
			items = append(items, events.Todo{Content: text})
		}
	}
	for item := range list.Elements() {
		items = append(items, t.item(item))
	}
	for i := range items {
		items[i].ID = cmp.Or(items[i].ID, events.TodoID(strconv.Itoa(i+1)))
	}
	return items
}

func (t todoTool) item(object rawjson.Value) events.Todo {
	text := object.Get(t.textKey).Text()
	if t.style == wholeList {
		// Agents that share a tool's name do not always share the name of this member.
		text = cmp.Or(text, object.Get("content").Text(), object.Get("description").Text(), object.Get("title").Text())
	}
	return events.Todo{ID: events.TodoID(object.Get(t.idKey).Scalar()), Content: text,
		Status: object.Get("status").Text()}
}

// OpenTodos returns the items that still need doing, each with an id and a status.
func OpenTodos(list []events.Todo) []events.Todo {
	var open []events.Todo
	for i, todo := range list {
		switch strings.ToLower(strings.TrimSpace(todo.Status)) {
		case "completed", "complete", "done", "x", "cancelled", "canceled", "deleted":
			continue
		case "":
			todo.Status = "pending"
		}
		todo.ID = cmp.Or(todo.ID, events.TodoID(strconv.Itoa(i+1)))
		open = append(open, todo)
	}
	return open
}
