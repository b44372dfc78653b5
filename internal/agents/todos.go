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

// todoName matches the names of tools that may keep a todo list. It leaves out those that name a single todo.
var todoName = regexp.MustCompile(
	`(?i)to_?do|task_?(?:list|tracker)|checklist|(?:update|set|write|manage)_?(?:plan|tasks)`,
)

// findTodoTool also knows a tool of another agent, if its name and its arguments both show a todo list.
func findTodoTool(tool string, args rawjson.Value) (todoTool, bool) {
	t, isKnown := find(known.todoTools, func(t todoTool) bool { return t.tool == tool })
	if isKnown && (t.listArg == "" || args.Get(t.listArg) != nil) {
		return t, true
	}
	if mentions(tool, "do", "task", "list", "plan") && todoName.MatchString(tool) && !actsOnItems.MatchString(tool) {
		for name, value := range args.Members() {
			if isTodoList(decoded(value), todoName.Match(name)) {
				return todoTool{tool: tool, listArg: string(name), idKey: "id"}, true
			}
		}
	}
	return t, isKnown
}

// actsOnItems matches the tools of a todo service, whose calls are actions and not the agent's own list.
var actsOnItems = regexp.MustCompile(`(?i)add|create_?(?:todo|task)s?$|delete|remove|todoist`)

// isTodoList reports whether a value is a list of items with a status, or lines with a box to tick.
// An empty list says nothing by its shape, so it counts only in an argument that is named for todos.
func isTodoList(value rawjson.Value, isNamedSo bool) bool {
	if value.IsString() {
		return checkbox.MatchString(value.Text())
	}
	for item := range value.Elements() {
		return statusOf(item) != "" || isNamedSo && item.IsString()
	}
	return value.IsArray() && isNamedSo
}

// decoded returns the list in a string that holds one, as some models write it, and any other value as it is.
func decoded(value rawjson.Value) rawjson.Value {
	if inner := rawjson.Trim([]byte(value.Text())); inner.IsArray() && rawjson.Check(inner) == nil {
		return inner
	}
	return value
}

var checkbox = regexp.MustCompile(`(?m)^\s*(?:\w+[.)]|[-*])?\s*\[[ xX-]\]\s`)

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
	t, ok := findTodoTool(tool, args)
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

	items := decoded(args.Get(t.listArg))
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
	list = decoded(list)
	var items []events.Todo
	for line := range strings.Lines(list.Text()) {
		if match := numberedTodo.FindStringSubmatch(line); match != nil {
			status := match[2]
			if status == "-" {
				status = "in_progress"
			}
			items = append(items, events.Todo{ID: events.TodoID(match[1]), Status: status, Content: match[3]})
		} else if text := strings.TrimSpace(line); text != "" && !strings.HasPrefix(text, "#") {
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
		for _, name := range []string{"content", "title", "description", "text", "task", "step", "subject", "name"} {
			text = cmp.Or(text, object.Get(name).Text())
		}
		text = cmp.Or(text, longestText(object))
	}
	return events.Todo{ID: events.TodoID(object.Get(t.idKey).Scalar()), Content: text, Status: statusOf(object)}
}

// longestText returns an item that is a string, or else its longest member other than its id and its status.
func longestText(item rawjson.Value) string {
	longest := item.Text()
	for name, value := range item.Members() {
		if text := value.Text(); len(text) > len(longest) && string(name) != "id" && text != statusOf(item) {
			longest = text
		}
	}
	return longest
}

// statusOf returns an item's status, which some tools give as a flag.
func statusOf(item rawjson.Value) string {
	for name, value := range item.Members() {
		switch string(name) {
		case "status", "state":
			return value.Text()
		case "done", "completed":
			if value.Is("true") {
				return "completed"
			}
			return "pending"
		}
	}
	return ""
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
