package agents_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestASkillCallGivesItsReloadCall(t *testing.T) {
	t.Parallel()
	custom := agents.CustomSkillTool{Name: "load"}
	for _, c := range []struct{ tool, args, want string }{
		{"Skill", `{"skill":"pdf","args":"x"}`, "Skill(skill='pdf')"},
		{"skill", `{"skill":"pdf"}`, "skill(skill='pdf')"},
		{"skill", `{"name":"pdf"}`, "skill(name='pdf')"},
		{"activate_skill", `{"name":"pdf"}`, "activate_skill(name='pdf')"},
		{"skill_view", `{"name":"pdf","file_path":"a.md"}`, "skill_view(name='pdf', file_path='a.md')"},
		{"load", `{"n":1,"id":"pdf"}`, "load(id='pdf')"},
		{"search", `{"name":"pdf"}`, ""},
	} {
		skill, found := agents.SkillOfCall(c.tool, rawjson.Value(c.args), custom)
		Equal(t, c.tool+c.args, skill.Reload, c.want)
		Equal(t, c.tool+" is a skill tool", found, c.want != "")
	}
}

func TestTheResultSaysWhetherASkillLoaded(t *testing.T) {
	t.Parallel()
	skill, _ := agents.SkillOfCall("Skill", rawjson.Value(`{"skill":"pdf"}`), agents.CustomSkillTool{})
	for result, want := range map[string]agents.Load{
		"# PDF":                      agents.Loaded,
		"Launching skill: pdf":       agents.Launched,
		"":                           agents.NotLoaded,
		`{"success":false}`:          agents.NotLoaded,
		`{"content_returned":false}`: agents.Repeated,
	} {
		Equal(t, result, skill.LoadOf([]byte(result)), want)
	}
}

func TestASlashCommandIsASkillOnlyOnEvidence(t *testing.T) {
	t.Parallel()
	const name = "<command-name>/pdf</command-name>"
	for _, c := range []struct {
		command, next string
		isSkill       bool
	}{
		{"<command-message>pdf</command-message>" + name, "The rules.", true},
		{name, "Base directory for this skill: /s/pdf", true},
		{name, "Now fix the build.", false},
		{"what is " + name + "?", "Base directory for this skill: /s/pdf", false},
	} {
		skill, found := agents.SkillOfCommand(c.command)
		Equal(t, c.command+c.next, found && skill.Name == "pdf" && skill.MayBeBody(c.next), c.isSkill)
	}
}

func TestEachTodoToolUpdatesTheList(t *testing.T) {
	t.Parallel()
	// The list starts as one item, "1 old". Each case gives the items that are then open.
	for _, c := range []struct{ tool, args, result, want string }{
		{"TodoWrite", `{"todos":[{"content":"a","status":"completed"},{"content":"b"}]}`, "", "2 b"},
		{"TodoWrite", `{"todos":"1. [completed] a\n2. [pending] b"}`, "", "2 b"},
		{"TodoWrite", `{}`, "", "1 old"},
		{"TaskCreate", `{"subject":"a"}`, "Task #7 created", "1 old, 7 a"},
		{"TaskUpdate", `{"taskId":"1","status":"completed"}`, "", ""},
		{"update_plan", `{"plan":[{"step":"a"}]}`, "", "1 a"},
		{"todowrite", `{"todos":[{"id":"k","content":"a"}]}`, "", "k a"},
		{"write_todos", `{"todos":"[{\"content\":\"a\"}]"}`, "", "1 a"},
		{"todo", `{"merge":true,"todos":[{"id":"2","content":"a"}]}`, "", "1 old, 2 a"},
		{"todo_list", `{}`, `{"todos":[{"id":"9","content":"echoed"}]}`, "9 echoed"},
		{"write_todos", `{"todos":[{"description":"a"}]}`, "", "1 a"},
		{"search", `{"todos":[]}`, "", "1 old"},
	} {
		var list agents.TodoList
		list.Reset([]events.Todo{{ID: "1", Content: "old"}})
		list.Update(c.tool, rawjson.Value(c.args), []byte(c.result))
		var open []string
		for _, todo := range agents.OpenTodos(list.Items()) {
			open = append(open, fmt.Sprintf("%s %s", todo.ID, todo.Content))
		}
		Equal(t, c.tool+c.args, strings.Join(open, ", "), c.want)
	}
}

func TestAReloadCallEscapesWhatWouldEndItsMarker(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		"it's":   `f(name='it\'s')`,
		"a\nb":   `f(name='a\nb')`,
		"[x]":    `f(name='\x5bx\x5d')`,
		`C:\new`: `f(name='C:\\new')`,
	} {
		call := agents.ReloadCall{Tool: "f", Args: []agents.Argument{{Name: "name", Value: value}}}
		Equal(t, "written", call.String(), want)
		parsed, _ := agents.ParseReloadCall(want + " and more")
		Equal(t, "read back", parsed.JSON().Get("name").Text(), value)
	}
}

func TestOnlyAWholeNoticeIsCertainlyARepeat(t *testing.T) {
	t.Parallel()
	for result, want := range map[string]bool{
		"File unchanged since last read.":                  true,
		`{"status": "unchanged", "dedup": true}`:           true,
		`{"content_returned": false}`:                      true,
		`{"status": "unchanged", "errors": "none"}`:        false,
		`{"content": "unchanged since last read"}`:         false,
		"1\tFile unchanged since last read.":               false,
		"Notes\nThe file was unchanged since last read.\n": false,
		"": false,
	} {
		Equal(t, result, agents.IsRepeatNotice([]byte(result)), want)
	}
}
