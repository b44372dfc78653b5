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
		"a summary stands for them":    {1, User("Stop."), true, "<nil>"},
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
			err := verify.Check(analyse(t, Render("chat", input)), analyse(t, Render("chat", output)), allowed)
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
		rule:         "the user's words from message 3",
		steer:        "an instruction or the user's words from message 1",
	} {
		Has(t, fmt.Sprint(verify.Check(input, analyse(t, Render("chat", User(kept+"\nGo."))), allowed)), want)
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
	Must(t, verify.Check(input, body(user, setting, unknown), verify.Allowed{}))
	for _, output := range []*analysis.Session{body(user, setting), body(user, unknown), body(user, unknown, setting)} {
		Has(t, fmt.Sprint(verify.Check(input, output, verify.Allowed{})), "that must stay")
	}
}
