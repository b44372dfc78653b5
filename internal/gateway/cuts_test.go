package gateway

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func quoted(text string) string { return strings.Trim(JSON(text), `"`) }

func TestAResultThatFitsIsSeenWhole(t *testing.T) {
	report, other := Prose("report", 2000), Prose("other", 2000)
	for name, c := range map[string]struct {
		last  []Step
		whole []string
	}{
		"a report":       {Script(Tool("Task", report+other)), []string{report + other}},
		"parallel calls": {Script(Do(Calling("Task", report), Calling("search", other))), []string{report, other}},
		"before a hook's message": {
			Script(Tool("Task", report+other), User("Stop hook feedback:\nRun the tests.")), []string{report + other},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(t *testing.T, format string) {
				_, g := start(t, Config{})
				earlier := long(format)
				g.ask(format, earlier, "compacted")
				body := Continue(format, earlier, "n", c.last)
				got := g.ask(format, body, "compacted")
				mustBeCut(t, got, body)
				for _, text := range c.whole {
					Has(t, string(got.forwarded), quoted(text))
				}
			})
		})
	}
}

func TestAResultThatCannotFitGetsAllTheRoom(t *testing.T) {
	_, g := start(t, Config{})
	body := Continue("chat", long("chat"), "n", Tool("Task", "FIRST "+Prose("report", 9000)+" LAST"))
	got := g.ask("chat", body, "compacted")
	mustBeCut(t, got, body)
	Has(t, string(got.forwarded), "FIRST", "LAST")
	Equal(t, "it fills the threshold", got.after() > threshold*9/10, true)
}

func TestACutBuysRoomForSeveralRequestsAndWhatItRemovedStaysAway(t *testing.T) {
	parallel := func(tag string) []Step {
		read := func(n string) Call { return Calling("search", "RESULT-"+tag+n+" "+Prose(tag+n, 700), "query", tag+n) }
		return Script(Do(read("a"), read("b"), read("c")).Saying("CALL-" + tag))
	}
	for name, c := range map[string]struct {
		opening  []Step
		round    func(string) []Step
		mostCuts int
	}{
		"after a paste":  {Script(User("Go."), Talk("t", 3, 400), Say("Ready."), User(Prose("paste", 5300))), work, 8},
		"parallel calls": {Script(User("Go.")), parallel, 11},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			model := s.summarizer(nil)
			g := s.gateway(Config{})
			body := Render("chat", c.opening)
			cuts := 0
			var before []byte
			for i := range 30 {
				body = Continue("chat", body, fmt.Sprint("r", i, "x"), c.round(fmt.Sprint("r", i, "x")))
				got := g.ask("chat", body)
				if got.status() == "compacted" {
					cuts++
				}
				Equal(t, "the prompt is bounded", got.after() < threshold*3/2, true)
				for earlier := range i {
					call := fmt.Appendf(nil, `"r%dx0_0"`, earlier)
					Equal(
						t,
						"a removed call is back",
						bytes.Contains(got.forwarded, call) && !bytes.Contains(before, call),
						false,
					)
				}
				before = got.forwarded
			}
			if cuts > c.mostCuts || len(model.Requests()) > c.mostCuts {
				t.Errorf("30 requests had %d cuts and %d summaries", cuts, len(model.Requests()))
			}
		})
	}
}

func TestAnAgentThatRewritesARecentMessagePaysForFewSummaries(t *testing.T) {
	older := Script(User("Go."), Talk("t", 16, 400), Say("Done."))
	// Each returns the steps of the agent's request number n.
	for name, request := range map[string]func(n int) []Step{
		"a clock in the latest request": func(n int) []Step {
			return Script(older, User(fmt.Sprint("At minute ", n, ": next part.")), Work("a", n+1, 60))
		},
		"a turn that outgrows the room": func(n int) []Step {
			return Script(older, User(fmt.Sprint("At minute ", n, ": next part.")), Work("a", n+1, 700))
		},
		"a reminder on the last result": func(n int) []Step {
			steps := Work("a", n+1, 60)
			steps[n].Calls[0].Result += " Remember the todos."
			return Script(older, User("Next part."), steps)
		},
		"details on the last message": func(n int) []Step {
			steps := Talk("later", n+1, 60)
			steps[len(steps)-1].Text += " Three tabs are open."
			return slices.Concat(older, Script(User("Next part.")), steps)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			model := s.summarizer(nil)
			g := s.gateway(Config{})
			for n := range 12 {
				body := Render("chat", request(n))
				got := g.ask("chat", body)
				mustBeCut(t, got, body)
				Has(t, string(got.forwarded), inSummary)
			}
			Equal(t, "summaries", len(model.Requests()), 2)
		})
	}
}

func TestOneOddUsageReportForcesNoCut(t *testing.T) {
	for odd := range 4 {
		t.Run(fmt.Sprint("report ", odd), func(t *testing.T) {
			s, g := start(t, Config{})
			body := Render("chat", User("Go."), Work("a", 6, 400))
			for i := range 5 {
				s.upstream.answerWith(func(w http.ResponseWriter, r received) {
					tokens := map[bool]int{true: 90_000, false: len(r.body) / 6}[i == odd]
					write(w, http.StatusOK, JSON(Object("usage", Object("prompt_tokens", tokens))))
				})
				body = grow("chat", body, fmt.Sprint("r", i), 1, work)
				g.ask("chat", body, "unchanged")
			}
		})
	}
}
