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

func TestWhichToolsAskTheUser(t *testing.T) {
	t.Parallel()
	for tool, want := range map[string]bool{
		"clarify":                  true,
		"ask_human":                true,
		"askTheUser":               true,
		"mcp__chat__ask_questions": true,
		"get_user_input":           true,
		"ask_model":                false,
		"mask_user":                false,
		"ask_user_service":         false,
		"validate_user_input":      false,
	} {
		Equal(t, tool, agents.IsAskTool(tool), want)
	}
}

func TestAnUnknownToolKeepsTodosIfItsNameAndItsArgumentsSaySo(t *testing.T) {
	t.Parallel()
	const list = `{"items":[{"title":"Ship","status":"open"}]}`
	for _, c := range []struct {
		rule, tool, args string
		want             bool
	}{
		{"items with a status", "task_tracker", list, true},
		{"lines with a box", "set_checklist", `{"text":"- [ ] Ship"}`, true},
		{"plain strings under a name for todos", "set_todos", `{"todos":["Ship"]}`, true},
		{"an empty list under such a name", "set_todos", `{"todos":[]}`, true},
		{"plain strings under another name", "set_todos", `{"tags":["work"]}`, false},
		{"another tool with such items", "update_orders", list, false},
		{"a service that adds items", "add_todos", list, false},
		{"a service by its name", "todoist_update", list, false},
	} {
		Equal(t, c.rule, agents.IsTodoTool(c.tool, rawjson.Value(c.args)), c.want)
	}
}

func TestHowATodoListIsRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, todos, want string }{
		{"an item with no id has its position", `[{"text":"a","done":true},{"text":"b","done":false}]`, "2 b pending"},
		{"an id may be a number", `[{"id":7,"title":"a","state":"blocked"}]`, "7 a blocked"},
		{"the text may have any name", `[{"id":"long-id","what":"Ship","status":"pending"}]`, "long-id Ship pending"},
		{"every word for finished", `[{"text":"a","status":"Done"},{"text":"b","status":"canceled"}]`, ""},
		{"an item with no text is none", `[{"text":" ","status":"pending"}]`, ""},
		{"boxes", `"# Plan\n- [x] a\n- [-] b\n- [ ] c"`, "2 b in_progress, 3 c pending"},
	} {
		var list agents.TodoList
		list.Update("set_todos", rawjson.Value(`{"todos":`+c.todos+`}`), nil)
		Equal(t, c.rule, openItems(&list), c.want)
	}
}

func TestAnUpdateChangesOnlyWhatItGives(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		`{"taskId":"1","status":"in_progress"}`: "1 Ship in_progress",
		`{"taskId":"1","subject":"Ship it"}`:    "1 Ship it blocked",
		`{"taskId":"1","status":"deleted"}`:     "",
		`{"taskId":"9","status":"completed"}`:   "1 Ship blocked",
	} {
		var list agents.TodoList
		list.Reset([]events.Todo{{ID: "1", Content: "Ship", Status: "blocked"}})
		list.Update("TaskUpdate", rawjson.Value(args), nil)
		Equal(t, args, openItems(&list), want)
	}
}

func openItems(list *agents.TodoList) string {
	var open []string
	for _, todo := range agents.OpenTodos(list.Items()) {
		open = append(open, fmt.Sprintf("%s %s %s", todo.ID, todo.Content, todo.Status))
	}
	return strings.Join(open, ", ")
}

func TestAPlanCountsOnlyOnceTheUserApprovesIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, result, want string }{
		{"an approval", "The user approved your plan.", "As proposed."},
		{"an approval as a record", "{\n\"approved\": true}", "As proposed."},
		{"the user's edits win", "Plan approved.\n## Approved Plan (edited):\nAs edited.", "As edited."},
		{"a denial", "The plan has not been approved.", ""},
		{"a denial as a record", `{"approved": false}`, ""},
		{"the word on a later line", "Keep planning.\nUse the approved vendors.", ""},
	} {
		plan, inResult := agents.ApprovedPlan(rawjson.Value(`{"plan":"As proposed."}`), c.result)
		Equal(t, c.rule, plan, c.want)
		Equal(t, c.rule+": in the result", inResult, c.want == "As edited.")
	}
	for tool, want := range map[string]bool{"ExitPlanMode": true, "submit_plan": true, "update_plan": false} {
		Equal(t, tool, agents.IsPlanTool(tool), want)
	}
}

func TestWhichResultsPassOnTheUsersWords(t *testing.T) {
	t.Parallel()
	const phrase = "To tell you how to proceed, the user said: use tabs"
	for _, c := range []struct {
		rule, result string
		want         bool
	}{
		{"a phrase near the start", "The call was rejected. " + phrase, true},
		{"the same deep in a page", Prose("page", 200) + phrase, false},
		{"a tag at the start", " <feedback>Use tabs.</feedback> Saved.", true},
		{"a tag at the end", Prose("page", 200) + "<feedback>Use tabs.</feedback>\n", true},
		{"a tag in the middle", "Wrap it in <feedback> and </feedback> first.", false},
	} {
		Equal(t, c.rule, agents.QuotesUser([]byte(c.result)), c.want)
	}
}

func TestTextsOfOneSeriesOpenAlike(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, first, second string
		want                bool
	}{
		{"numbers do not count", "Branch at 10:42: clean", "Branch at 9:07: 2 files changed", true},
		{"a tag", "<clock>ten</clock>", "<clock zone=utc>eleven</clock>", true},
		{"the first four words", "The queue now has two jobs", "The queue now has no jobs", true},
		{"another label", "Branch: main", "Budget: low", false},
		{"files of rules last", "Rules from AGENTS.md: use tabs", "Rules from AGENTS.md: no prints", false},
		{"so do lists of what is new", "The following skills are new: a", "The following skills are new: b", false},
	} {
		series := agents.SeriesOf(c.first)
		Equal(t, c.rule, series != "" && series == agents.SeriesOf(c.second), c.want)
	}
}

func TestACaptionSaysThatAToolReturnedAnImage(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"Attached image(s) from tool result:":               true,
		"Here is the screenshot returned by the page tool.": true,
		"Tool result image:":                                true,
		"Here is the screenshot from my phone.":             false,
		"Image from the tool:\nwhy is it blank?":            false,
	} {
		Equal(t, text, agents.IsCaption(text), want)
	}
}

// Results are put in lower case before they are compared, so a wording with a capital would never match.
func TestWordingsOfAnEndingAreInLowerCase(t *testing.T) {
	t.Parallel()
	all := agents.Wordings()
	for _, wordings := range [][]string{all.FailureOpenings, all.Refusals, all.Interruptions} {
		for _, wording := range wordings {
			Equal(t, "wording", wording, strings.ToLower(wording))
		}
	}
}

func TestOnlyAShortResultPointsToAnEarlierCopy(t *testing.T) {
	t.Parallel()
	const notice = "File unchanged since last read."
	for result, want := range map[string]bool{
		notice:                        true,
		`{\"status\": \"unchanged\"}`: true,
		"The total is unchanged.":     false,
	} {
		Equal(t, result, agents.PointsToEarlierCopy([]byte(result)), want)
	}
	Equal(t, "a page that quotes one", agents.PointsToEarlierCopy([]byte(notice+Prose("page", 300))), false)
}
