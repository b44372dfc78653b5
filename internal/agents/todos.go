package agents

import (
	"cmp"
	"regexp"
	"slices"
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

// UpdateTodos applies a call to the list, which it may change in place. It
// reports false if the call says nothing about the list.
func UpdateTodos(list []events.Todo, tool string, args rawjson.Value, result []byte) ([]events.Todo, bool) {
	t, ok := findTodoTool(tool)
	if !ok {
		return list, false
	}
	switch t.style {
	case createsItem:
		item := t.item(args)
		if id := createdID.FindSubmatch(result); id != nil {
			item.ID = events.TodoID(cmp.Or(string(id[1]), string(id[2])))
		}
		item.ID = cmp.Or(item.ID, events.TodoID(strconv.Itoa(len(list)+1)))
		return merge(list, item), item.Content != ""
	case updatesItem:
		return merge(list, t.item(args)), true
	case echoedList:
		echo := rawjson.Trim(result)
		if rawjson.Check(echo) == nil && echo.Get(t.listArg).IsArray() {
			return merge(nil, t.items(echo.Get(t.listArg))...), true
		}
	case wholeList:
	}

	items := args.Get(t.listArg)
	if items.IsNull() {
		return list, false
	}
	if !args.Get("merge").Is("true") {
		list = nil
	}
	return merge(list, t.items(items)...), true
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
	return events.Todo{
		ID:      events.TodoID(object.Get(t.idKey).Scalar()),
		Content: object.Get(t.textKey).Text(),
		Status:  object.Get("status").Text(),
	}
}

// merge updates the items that the list already had, and appends the others.
func merge(list []events.Todo, changes ...events.Todo) []events.Todo {
	had := len(list)
	for _, change := range changes {
		if at := slices.IndexFunc(list[:had], func(t events.Todo) bool { return t.ID == change.ID }); at >= 0 {
			list[at].Content = cmp.Or(change.Content, list[at].Content)
			list[at].Status = cmp.Or(change.Status, list[at].Status)
		} else if strings.TrimSpace(change.Content) != "" {
			list = append(list, change)
		}
	}
	return list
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
