package verify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/verify"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func analyse(t *testing.T, body []byte) *analysis.Session {
	t.Helper()
	parsed, err := transcript.Parse(body, "")
	Must(t, err)
	parsed.Measure()
	return analysis.New(parsed, &events.Request{})
}

// check verifies an output for which a draft has removed each block that holds one of the texts.
func check(input, output *analysis.Session, allowed verify.Allowed, removed ...string) error {
	edits := input.Transcript.Edit()
	for _, b := range input.Transcript.Blocks {
		if slices.ContainsFunc(removed, func(text string) bool { return strings.Contains(b.Text(), text) }) {
			edits.Remove(b)
		}
	}
	return verify.Check(input, output, &edits.View, allowed)
}

func TestEachPromise(t *testing.T) {
	t.Parallel()
	waiting := func(args string) Step { return Do(Call{Tool: "pay", Args: args, Waiting: true}) }
	snapshot := notes.Snapshot{Todos: []events.Todo{{ID: "1", Content: "Ship", Status: "pending"}}}.String()
	input := []Step{
		0: System("Be careful."),
		1: User("Go."),
		2: Skill("doc", 50),
		3: Say("Hello."),
		4: User("More.\n\n" + snapshot),
		5: waiting("{}"),
	}
	for name, c := range map[string]struct {
		step       int
		becomes    Step
		summarized bool
		want       string
	}{
		"nothing changed":              {1, User("Go."), false, "<nil>"},
		"a result is gone":             {3, waiting("{}"), false, "a call without its result"},
		"the system prompt changed":    {0, System("Be bold."), true, "text of message 1"},
		"the user's words changed":     {1, User("Stop."), false, "text of message 2"},
		"a summary did not take them":  {1, User("Stop."), true, "text of message 2"},
		"the latest request changed":   {4, User("Less.\n\n" + snapshot), true, "text of message 6"},
		"the waiting call is gone":     {5, Say("Paid."), false, "lost the call"},
		"a call was rewritten":         {2, Tool("skill_view", "text", "name", "doc", "x", 1), false, "rewrote a call"},
		"a skill is gone, unmarked":    {2, Tool("skill_view", "[cleared]", "name", "doc"), false, "left no marker"},
		"an open todo is not restated": {4, User("More."), false, "lost an open todo"},
	} {
		t.Run(name, func(t *testing.T) {
			output := slices.Clone(input)
			output[c.step] = c.becomes
			allowed := verify.Allowed{Summary: c.summarized, Omitted: func(analysis.Passage) bool { return true }}
			err := check(analyse(t, Render("chat", input)), analyse(t, Render("chat", output)), allowed)
			Has(t, fmt.Sprint(err), c.want)
		})
	}
}

func TestPassagesMustSurviveASummary(t *testing.T) {
	t.Parallel()
	const rule = "<system-reminder>Use tabs.</system-reminder>"
	const steer = "[OUT-OF-BAND USER MESSAGE]\nStop.\n[/OUT-OF-BAND USER MESSAGE]"
	input := analyse(t, Render("chat", User(rule), Tool("f", "text\n"+steer), Say("Ok."), User("Go.")))
	allowed := verify.Allowed{Summary: true, Omitted: func(analysis.Passage) bool { return false }}
	for kept, want := range map[string]string{
		rule + steer: "<nil>",
		rule:         "the words of a conversation from message 3",
		steer:        "an instruction or the words of a conversation from message 1",
	} {
		Has(t, fmt.Sprint(check(input, analyse(t, Render("chat", User(kept+"\nGo."))), allowed, "Ok.")), want)
	}
}

func TestWhatMayLeaveTheDialogue(t *testing.T) {
	t.Parallel()
	start := Script(User("Hello."), Say("Hi."), User("Test it."))
	run := Tool("terminal", "all pass", "command", "make").Saying("Running:")
	end := Script(Say("They pass."), User("Go on."))
	input := Render("chat", start, run, end)
	recordOf := func(quotes ...notes.Quote) Step {
		handoff := notes.Handoff{Quotes: notes.Quotes{Items: quotes}}
		return User(notes.Frame(handoff.Sections()) + "\n\nGo on.")
	}
	hello := notes.Quote{Source: notes.Message, Text: "Hello."}
	hi := notes.Quote{Source: notes.Reply, Text: "Hi."}
	testIt := notes.Quote{Source: notes.Message, Text: "Test it."}
	turns := []string{"Hello.", "Hi.", "Test it.", "Running:", "make", "all pass", "They pass."}

	for name, c := range map[string]struct {
		removed    []string
		output     []Step
		summarized bool
		want       string
	}{
		"a call with its words":     {turns, Script(recordOf(hello, hi, testIt)), false, "<nil>"},
		"all, for a summary":        {turns, Script(User("Go on.")), true, "<nil>"},
		"not the user's words":      {turns, Script(recordOf(hello, hi)), false, "conversation from message 3"},
		"not a turn without a call": {turns, Script(recordOf(hello, testIt)), false, "conversation from message 2"},
		"not the latest request":    {append(turns[:7:7], "Go on."), Script(User("Stop.")), true, "text of message 7"},
		"not a call without its words": {
			[]string{"make", "all pass"}, Script(start, Say("Running: They pass."), User("Go on.")), false,
			"it kept the words of message 4 without their call",
		},
	} {
		t.Run(name, func(t *testing.T) {
			allowed := verify.Allowed{Summary: c.summarized, Omitted: func(analysis.Passage) bool { return true }}
			err := check(analyse(t, input), analyse(t, Render("chat", c.output)), allowed, c.removed...)
			Has(t, fmt.Sprint(err), c.want)
		})
	}
}

func TestWordsMayOutliveSomeCallsOfTheirRound(t *testing.T) {
	t.Parallel()
	read := Calling("read_file", "text", "path", "a.go")
	for name, c := range map[string]struct{ round, left Step }{
		"another call stays":            {Do(Calling("search", "LEAVES", "query", "LEAVES"), read), Do(read)},
		"the snapshot speaks for todos": {Todos("LEAVES", "completed"), Say("")},
	} {
		t.Run(name, func(t *testing.T) {
			input := analyse(t, Render("chat", User("Go."), c.round.Saying("Next:"), User("More.")))
			output := analyse(t, Render("chat", User("Go."), c.left.Saying("Next:"), User("More.")))
			Must(t, check(input, output, verify.Allowed{}, "LEAVES"))
		})
	}
}

func TestPinnedItemsMustStayInOrder(t *testing.T) {
	t.Parallel()
	const (
		user    = `{"role":"user","content":"Go."}`
		setting = `{"type":"configuration_update","reasoning":{"effort":"high"}}`
		unknown = `{"type":"later_invention","value":"x"}`
	)
	body := func(items ...string) *analysis.Session {
		return analyse(t, []byte(`{"input":[`+strings.Join(items, ",")+`]}`))
	}
	input := body(user, setting, unknown)
	Must(t, check(input, body(user, setting, unknown), verify.Allowed{}))
	for _, output := range []*analysis.Session{body(user, setting), body(user, unknown), body(user, unknown, setting)} {
		Has(t, fmt.Sprint(check(input, output, verify.Allowed{})), "that must stay")
	}
}
