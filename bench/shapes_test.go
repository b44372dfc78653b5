package bench

import (
	"fmt"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	. "github.com/compactd/compactd/internal/testkit"
)

// shape makes a transcript that has n of one thing.
type shape struct {
	what string
	of   func(n int) []byte
}

// numbered joins n copies of a pattern, each with its number in the place of #.
func numbered(n int, pattern, separator string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(copies, separator)
}

// repeated is a shape of n times the steps, between a request and some work.
func repeated(what, format string, steps func(id string) []Step) shape {
	return shape{what, func(n int) []byte {
		all := Script(User("Go."))
		for i := range n {
			all = append(all, steps(fmt.Sprint(i))...)
		}
		return Render(format, all, Work("z", 3, 50))
	}}
}

// inOneText is a shape of one user message with n copies of the pattern.
func inOneText(what, pattern string) shape {
	return shape{what, func(n int) []byte {
		return Render("chat", User(numbered(n, pattern, "\n\n")), Work("a", 3, 50), User("Go on."))
	}}
}

// inJSON is a shape of n copies of the pattern, in the place of %s among the rows.
func inJSON(what, rows, pattern string) shape {
	const request = `{"role":"user","content":"Go."},{"role":"assistant","content":"Yes."}`
	const ending = `{"role":"assistant","content":"Done."},{"role":"user","content":"Go on."}`
	return shape{what, func(n int) []byte {
		return []byte("[" + request + "," + fmt.Sprintf(rows, numbered(n, pattern, ",")) + "," + ending + "]")
	}}
}

// crowdedShapes each repeat one thing that the pipeline reads or writes.
func crowdedShapes() []shape {
	const reminder = "<system-reminder>Follow rule #.</system-reminder>"
	const parts = `{"role":"user","content":[%s]}`
	output := strings.Join(strings.Fields(Prose("output", 60)), " ")
	snapshot := notes.SnapshotStart + "\n- [ ] 1. Fix part # (pending)\n" + notes.SnapshotEnd
	return []shape{
		inJSON("text parts", parts, `{"type":"text","text":"Part #."}`),
		{"text parts in the last message", func(n int) []byte {
			text := numbered(n, `{"type":"text","text":"Part #."}`, ",")
			return fmt.Appendf(nil, `{"system":"Help.","messages":[`+parts+"]}", text)
		}},
		inJSON("reminders as parts", parts, `{"type":"text","text":"`+reminder+`"}`),
		inJSON("images", parts, `{"type":"image_url","image_url":{"url":"#.png"}}`),
		inJSON("pinned parts", parts, `{"type":"state","level":#}`),
		inJSON("system rows", `{"role":"user","content":[{"type":"image"}]},%s`,
			`{"role":"system","content":"Rule #."},{"role":"assistant","content":"`+output+`"},`+
				`{"role":"user","content":"And #?"}`),
		inOneText("snapshots in a text", snapshot),
		inOneText("handoffs in a row", notes.Frame([]string{"Part # is done."})),
		inOneText("reminders in a text", reminder),
		inOneText("reminders after words", "Words.\n"+reminder),
		{"reminders on a result", func(n int) []byte {
			result := Prose("long", 20*n) + "\n" + numbered(n, reminder, "\n")
			return Render("anthropic", User("Go."), Tool("Bash", result, "command", "make"), Work("a", 3, 50))
		}},
		{"results in a row", func(n int) []byte {
			calls := Work("a", n, 60)
			var turn []Call
			for _, step := range calls {
				turn = append(turn, step.Calls...)
			}
			return Render("anthropic", User("Go."), Do(turn...), Work("z", 3, 50))
		}},
		{"follow-ups", func(n int) []byte {
			const call = `{"role":"user","content":"Go."},{"type":"function_call","call_id":"c","name":"run"},`
			followUp := `{"type":"function_call_output","call_id":"c","status":"in_progress","output":"# ` + output +
				`"},{"role":"assistant","content":"Waiting."}`
			return []byte(`{"input":[` + call + numbered(n, followUp, ",") + "]}")
		}},
		repeated("todo merges", "chat", func(id string) []Step {
			todos := []any{Object("id", id, "content", "Fix part "+id, "status", "pending")}
			return Script(Tool("todo", output, "merge", true, "todos", todos))
		}),
		repeated("passages", "anthropic", func(id string) []Step {
			return Script(Tool("Read", output+id+"\n"+numbered(1, reminder, "")+"\n<system-reminder>"+id+
				"</system-reminder>", "file_path", id), Say(output), User("Now "+id))
		}),
		repeated("loads of one skill", "chat", func(string) []Step { return Script(Skill("one", 100)) }),
		repeated("pointers", "anthropic", func(id string) []Step {
			if id == "0" {
				return Script(Tool("Read", output, "file_path", "a.go"))
			}
			return Script(Tool("Read", "File unchanged since last read. "+output, "file_path", "a.go"))
		}),
		{"relative cds in one command", func(n int) []byte {
			// The larger command must stay under 256 KiB, or it is not parsed and the run measures nothing.
			command := numbered(n, "cd d#", "\n") + "\ncat notes.md"
			return Render("anthropic", User("Go."), Tool("Bash", output, "command", command), Work("z", 3, 50))
		}},
		repeated("polls", "anthropic", func(id string) []Step {
			return Script(
				Tool("Bash", "Command running in background with ID: b"+id, "command", "make part"+id),
				Tool("BashOutput", "<status>running</status>\n"+output, "bash_id", "b"+id),
			)
		}),
		repeated("notices", "anthropic", func(id string) []Step {
			return Script(
				Tool("Bash", "Command running in background with ID: b"+id, "command", "make part"+id),
				Say("Waiting."),
				User("<task-notification>\n<task-id>b"+id+"</task-id>\n<status>completed</status>\n"+output+
					"</task-notification>"),
			)
		}),
	}
}
