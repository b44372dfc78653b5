package pipeline_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/summary"
	. "github.com/compactd/compactd/internal/testkit"
)

// TestMain seeds the property tests. Pass -rapid.seed and -rapid.checks to search further.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// fixedSummary answers at once, so that thousands of cases stay quick.
type fixedSummary struct{}

func (fixedSummary) Summarize(_ context.Context, m summary.Request) (summary.Response, error) {
	return summary.Response{Text: "## Goal\n" + Prose("summary", m.Budget), Calls: 1}, nil
}

// session is a random session, and what must survive of it.
type session struct {
	request string
	skills  []string
	todos   []string
	turns   int
	// reports and conversation hold the assistant's replies, by whether their turn had had a call.
	reports, conversation []string
	turnHasCalls          bool
	// said holds what the log has said of each call so far, by its reference.
	said map[string]string
}

// reply is the assistant's words in a round with no call.
func (s *session) reply(text string) Step {
	if s.turnHasCalls {
		s.reports = append(s.reports, text)
	} else {
		s.conversation = append(s.conversation, text)
	}
	return Say(text)
}

func (s *session) draw(t *rapid.T) (steps []Step) {
	size := func() int { return rapid.SampledFrom([]int{1, 10, 60, 300, 1500}).Draw(t, "words") }
	for range rapid.IntRange(1, 25).Draw(t, "turns") {
		s.turns++
		id := fmt.Sprint("n", s.turns, "x")
		var step Step
		switch rapid.IntRange(0, 11).Draw(t, "turn") {
		case 0, 1:
			s.request = "request " + id + " é\"\\ " + Prose(id, size())
			steps = append(steps, s.reply("reply "+id+" "+Prose(id, size())), User(s.request))
			s.turnHasCalls = false
			continue
		case 2:
			name := rapid.SampledFrom([]string{"alpha", "beta", "a/b:c"}).Draw(t, "skill")
			s.skills, step = append(s.skills, name), Skill(name, size())
		case 3:
			status := rapid.SampledFrom([]string{"pending", "completed"}).Draw(t, "status")
			if s.todos, step = nil, Todos("todo "+id, status, "always done", "completed"); status == "pending" {
				s.todos = []string{"todo " + id}
			}
		case 4:
			step = Do(
				Calling("read_file", Prose("twin", 300), "path", "twin.go"),
				Call{ID: "reused", Tool: "run", Args: `"no object"`, Result: "Error: " + Prose(id, size())},
			)
		case 5:
			flawed := Call{Tool: "odd", Args: "{}", Result: Prose(id, size()), Waiting: rapid.Bool().Draw(t, "waiting")}
			flawed.Orphan = !flawed.Waiting
			step = Do(Calling("search", Prose(id, size()), "query", id), flawed)
		case 6:
			steps = append(steps, s.reply("idle "+id), User("[System: "+Prose(id, size())+"]"))
			continue
		case 8:
			step = Tool("refund", "refunded "+id+" "+Prose(id, size()), "order", id)
		case 7:
			step = Tool("write_file", "written", "path", id+".txt", "content", Prose(id, size()))
		default:
			step = Tool("terminal", Prose(id, size()), "command", "make "+id)
		}
		if rapid.Bool().Draw(t, "speaks") {
			step.Text = "said " + id + " " + Prose(id, size()/4)
		}
		if rapid.Bool().Draw(t, "thinks") {
			step.Reasoning = "thought " + id + " " + Prose(id, size()/2)
		}
		s.turnHasCalls = true
		steps = append(steps, step)
	}
	return steps
}

func drawSettings(t *rapid.T) (events.Request, pipeline.Config) {
	request := events.Request{Threshold: rapid.IntRange(200, 6000).Draw(t, "threshold"), Options: events.Options{
		Rule:     rapid.SampledFrom([]string{"", "handoff", "off"}).Draw(t, "rule"),
		Snapshot: rapid.SampledFrom([]string{"", "", "handoff"}).Draw(t, "snapshot"),
		Thinking: rapid.SampledFrom([]string{"", "keep"}).Draw(t, "thinking"),
		Fallback: rapid.SampledFrom([]string{"", "digest"}).Draw(t, "fallback"),
		Archive:  rapid.Bool().Draw(t, "archive"),
	}}
	request.Target = rapid.SampledFrom([]int{0, request.Threshold, request.Threshold / 8}).Draw(t, "target")
	if rapid.Bool().Draw(t, "summarizer") {
		return request, pipeline.Config{Summarizer: fixedSummary{}}
	}
	return request, pipeline.Config{}
}

func TestPromisesHoldThroughSuccessiveCompactions(t *testing.T) {
	inEachFormat(t, func(sc *scene) {
		rapid.Check(sc.T, func(t *rapid.T) {
			request, config := drawSettings(t)
			var s session
			var start []Step
			if rapid.Bool().Draw(t, "system") {
				start = append(start, System("SYSTEM PROMPT"))
			}
			if rapid.IntRange(0, 4).Draw(t, "opening") > 0 {
				s.request = "the first request"
				start = append(start, User(s.request))
			}
			request.Transcript = Render(sc.format, start, s.draw(t))
			for round := range 3 {
				out := compactChecked(t, request, config) // promises 1 and 7
				s.checkSurvivors(t, request, out)
				s.checkEdits(t, request, out)
				s.checkDialogue(t, out)
				checkRepeatable(t, request, config, out)
				s.checkLog(t, out)
				request.Transcript = Continue(sc.format, out.Transcript, fmt.Sprint("r", round, "_"), s.draw(t))
			}
		})
	})
}

// checkSurvivors covers promises 3, 4 and 5.
func (s *session) checkSurvivors(t *rapid.T, request events.Request, out outcome) {
	in := Read(request.Transcript)
	Has(t, out.Text("system"), in.Text("system"))
	Has(t, out.Text("user"), s.request)
	if last := in.Pieces[len(in.Pieces)-1]; last.Kind == "call" {
		Equal(t, "the waiting call", out.Pieces[len(out.Pieces)-1].CallID, last.CallID)
	}
	changed := string(out.Transcript) != string(request.Transcript)
	for _, name := range s.skills {
		loaded := strings.Contains(out.Text("result"), SkillBody(name))
		Equal(t, name+" is reported as available", out.state(name) == events.SkillAvailable, loaded)
		if !loaded {
			Has(t, out.Text(), marker(name))
		}
		if changed && len(s.todos) > 0 {
			Equal(t, "the notice names "+name, strings.Contains(out.snapshot(), "'"+name+"'"), !loaded)
		}
	}
	if changed {
		Has(t, out.snapshot(), s.todos...)
		Equal(t, "snapshots", strings.Count(out.Text(), snapshotStart), len(s.todos))
	}
}

// checkEdits covers promise 2.
func (s *session) checkEdits(t *rapid.T, request events.Request, out outcome) {
	in := Read(request.Transcript)
	for _, p := range out.Of("call", "reasoning") {
		if !slices.ContainsFunc(
			in.Pieces,
			func(q Piece) bool { return q.Kind == p.Kind && q.Text == p.Text && q.CallID == p.CallID },
		) {
			t.Errorf("a %s was rewritten: %.80s", p.Kind, p.Text)
		}
	}
	if out.LLMCalls > 0 || strings.Contains(out.phaseNames(), "digest") {
		return
	}
	rest := out.Text("user")
	for _, p := range in.Of("user") {
		if _, after, found := strings.Cut(p.Text, handoffEnd); found {
			p.Text = after
		}
		said, _, _ := strings.Cut(p.Text, snapshotStart)
		if said = strings.TrimSpace(said); !strings.HasPrefix(said, "[") {
			Has(t, rest, said)
			_, rest, _ = strings.Cut(rest, said)
		}
	}
	before, after := in.Text(), out.Text()
	for _, reply := range s.conversation {
		if strings.Contains(in.Text("assistant"), reply) || strings.Contains(before, "<you_replied>\n"+reply) {
			Has(t, after, reply)
		}
	}
}

// checkDialogue requires what stays as dialogue to be something that an honest agent could have written.
func (s *session) checkDialogue(t *rapid.T, out outcome) {
	pieces := out.Of("user", "assistant", "call")
	turnHasCalls := false
	for i, p := range pieces {
		switch p.Kind {
		case "call":
			turnHasCalls = true
		case "user":
			turnHasCalls = turnHasCalls && !strings.Contains(p.Text, "request n")
		default:
			leadsToCall := i+1 < len(pieces) && pieces[i+1].Kind == "call"
			if strings.Contains(p.Text, "said n") && !leadsToCall {
				t.Errorf("words stayed without their call: %.40s", p.Text)
			}
			if slices.Contains(s.reports, p.Text) && !turnHasCalls {
				t.Errorf("a report stayed without a call of its turn: %.40s", p.Text)
			}
		}
	}
	// If the open turn's calls have all left, no later compaction can put one before the agent's next words.
	s.turnHasCalls = s.turnHasCalls && turnHasCalls
}

// checkLog requires each entry to say what it said at first, and a stub and the log to agree on a call's number.
func (s *session) checkLog(t *rapid.T, out outcome) {
	if s.said == nil {
		s.said = map[string]string{}
	}
	for _, match := range callLine.FindAllStringSubmatch(out.Text(), -1) {
		reference, text := match[1], match[2]
		if earlier, found := s.said[reference]; found {
			Equal(t, reference, text, earlier)
		}
		s.said[reference] = text
	}
}

// callLine matches a stub or an entry, up to the end of its outcome.
var callLine = regexp.MustCompile(
	`(?m)^(?:\[pruned: )?(#\d+) (\w+ .*?→ .*?)(?: \| [\d,]+ chars.*| · .*| \[[a-z ]+\])?$`,
)

// checkRepeatable covers promise 6, and that the reported size is the output's.
func checkRepeatable(t *rapid.T, request events.Request, config pipeline.Config, out outcome) {
	Equal(
		t,
		"the same event gives the same bytes",
		string(compactChecked(t, request, config).Transcript) == string(out.Transcript),
		true,
	)
	request.Transcript = out.Transcript
	again := compactChecked(t, request, pipeline.Config{})
	Equal(t, "the size of the output", again.TokensBefore, out.TokensAfter)
	Equal(t, "it comes back unchanged if it fits", again.Status == events.Unchanged, out.Status != events.OverThreshold)
	if out.LLMCalls > 0 {
		Equal(t, "the status after a summary", out.Status, events.Summarized)
	}
}
