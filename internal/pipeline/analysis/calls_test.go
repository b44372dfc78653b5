package analysis_test

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/toolcall"
)

// numbering is a handoff after which the calls with these numbers stayed.
func numbering(next int, staying ...int) Step {
	return User(handoffOf(notes.Handoff{Log: notes.Log{Numbering: notes.NumberingOf(staying, next)}}))
}

func TestACallKeepsItsNumberAcrossCompactions(t *testing.T) {
	t.Parallel()
	parallel := Do(Calling("a", "ok"), Calling("b", "ok"))
	for rule, c := range map[string]struct {
		opening []Step
		want    string
	}{
		"a new session counts from 1":       {nil, "[1 2 3], then 4"},
		"the count goes on after a handoff": {Script(numbering(15)), "[15 16 17], then 18"},
		"spared calls keep theirs":          {Script(numbering(20, 4, 9)), "[4 9 20], then 21"},
		"no call has been made since":       {Script(numbering(20, 4, 5, 9)), "[4 5 9], then 20"},
		"the newest handoff has the say":    {Script(numbering(5), numbering(30)), "[30 31 32], then 33"},
		"one with no log changes nothing": {
			Script(numbering(5), quoting(notes.Quote{Text: "A."})), "[5 6 7], then 8",
		},
		"the user's words do not renumber it": {Script(User("The calls below are #9 and on.")), "[1 2 3], then 4"},
	} {
		for _, format := range Formats() {
			s := inFormat(t, format, c.opening, User("Go."), parallel, Tool("c", "ok"))
			var numbers []int
			for _, call := range s.Calls {
				numbers = append(numbers, call.Number)
			}
			Equal(t, format+", "+rule, fmt.Sprint(numbers, ", then ", s.NextCall), c.want)
		}
	}
}

func TestWordsTakeTheNumberOfTheCallAfterThem(t *testing.T) {
	t.Parallel()
	s := analyse(t, numbering(20, 4), Tool("a", "RESULT").Saying("ONE"), Tool("b", "ok").Saying("TWO"), Say("END"))
	for text, want := range map[string]int{"ONE": 4, "RESULT": 20, "TWO": 20, "END": 21} {
		Equal(t, text, s.CallNumberAfter(blockWith(t, s, text)), want)
	}
}

func TestACallThatTheProviderRanIsCountedToo(t *testing.T) {
	t.Parallel()
	s := ofMessages(t,
		message("user", textPart("Go.")),
		message("assistant", `{"type":"server_tool_use","id":"s","name":"web_search","input":{"query":"tax"}}`,
			`{"type":"web_search_tool_result","tool_use_id":"s","content":[]}`, callPart),
		message("user", resultPart),
	)
	Equal(t, "the first", s.Calls[0].Tool, "web_search")
	Equal(t, "how it ended", s.Outcome(s.Calls[0]).Ending, toolcall.Returned)
	Equal(t, "the agent's own", s.Calls[1].Number, 2)
}

func TestAnOutcomeQuotesOnlyWhatTheToolItselfSaid(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct {
		call  Call
		quote string
	}{
		"a small result":            {Calling("refund", "status=refunded"), "status=refunded"},
		"not what the agent added":  {Calling("refund", "status=refunded\n"+reminder("Use tabs.")), "status=refunded"},
		"not the user's answer":     {Calling("refund", "<feedback>Only half.</feedback>"), ""},
		"not a line of a skill":     {Calling("skill_view", "Write plainly.", "name", "doc"), ""},
		"not one beside other text": {Calling("bash", "Write plainly.", "command", "make; cat /s/doc/SKILL.md"), ""},
	} {
		s := analyse(t, User("Go."), Do(c.call))
		Equal(t, rule, s.Outcome(s.Calls[0]).Quote, c.quote)
	}
}

func TestACallEndsAsItsLastResultSays(t *testing.T) {
	t.Parallel()
	const call = `{"role":"user","content":"Go."},{"type":"function_call","call_id":"c","name":"build"}`
	const running = `,{"type":"function_call_output","call_id":"c","status":"in_progress","output":"started"}`
	const finished = `,{"role":"assistant","content":"Waiting."},` +
		`{"type":"function_call_output","call_id":"c","output":"built"}`
	for rule, c := range map[string]struct {
		items string
		want  toolcall.Ending
	}{
		"no result":   {call, toolcall.Unanswered},
		"a first":     {call + running, toolcall.Running},
		"a follow-up": {call + running + finished, toolcall.Returned},
	} {
		s := analysis.New(measured(t, []byte(`{"input":[`+c.items+`]}`)), &events.Request{})
		Equal(t, rule, s.Outcome(s.Calls[0]).Ending, c.want)
	}
}

func TestTwoReadsAreTheSameWhateverTheOrderOfTheirArguments(t *testing.T) {
	t.Parallel()
	first := Call{Tool: "read_file", Args: `{"path":"a.go","offset":1,"limit":9}`}
	for rule, c := range map[string]struct {
		tool, args string
		same       bool
	}{
		"another order and spacing": {"read_file", `{ "limit": 9, "path": "a.go", "offset": 1 }`, true},
		"another escape":            {"read_file", `{"path":"\u0061.go","offset":1,"limit":9}`, true},
		"values that swap names":    {"read_file", `{"path":"a.go","offset":9,"limit":1}`, false},
		"another tool":              {"Read", first.Args, false},
	} {
		calls := analyse(t, User("Go."), Do(first, Call{Tool: c.tool, Args: c.args})).Calls
		Equal(t, rule, calls[0].ArgumentsHash == calls[1].ArgumentsHash, c.same)
	}
}

func TestReadingAnOutputWithItsInputsHelpChangesNoAnswer(t *testing.T) {
	t.Parallel()
	request := &events.Request{Options: events.Options{SkillTool: "playbook"}}
	shell := func(command string) Step { return Tool("bash", "ok", "command", command) }
	look, push, load := shell("cat a.go"), shell("git push"), Tool("playbook", "The rules.", "name", "doc")
	ask := User(Prose("request", 60))
	input := withRequest(t, *request, ask, look, load, push, look)
	describe := func(s *analysis.Session) string {
		text := passagesOf(s)
		for _, call := range s.Calls {
			text += fmt.Sprintln(call.Label(), call.Effect, call.Paths)
		}
		return text
	}
	for rule, steps := range map[string][]Step{
		"every call stayed":    Script(ask, look, load, push, look),
		"some left":            Script(ask, push, look),
		"one is new":           Script(ask, shell("rm a.go"), push),
		"the request is other": Script(User(Prose("other", 60)), look),
	} {
		output := measured(t, Render("chat", steps))
		helped := input.ReadOutput(t.Context(), output, request)
		Equal(t, rule, describe(helped), describe(analysis.New(output, request)))
	}
}
