package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
)

// spoken is rounds of work whose words pruning keeps, and folding does not.
func spoken(rounds int) (steps []Step) {
	for i := range rounds {
		name := fmt.Sprint("step-", i, ":")
		steps = append(steps, Tool("terminal", Prose(name, 400), "command", "make "+name).Saying(name+Prose(name, 60)))
	}
	return steps
}

func TestWithAModelAtHandARoundLeavesOnlyUnderASummary(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(nil)
		pruned := s.compact(4000, opening(), spoken(22))
		Equal(s, "pruning that misses the target but fits", pruned.Status == events.Pruned && !pruned.TargetMet, true)
		Equal(s, "calls that stay", len(pruned.Of("call")), 22)
		Equal(s, "LLM calls", len(standIn.Requests()), 0)

		summarized := s.compact(4000, opening(), spoken(50))
		Equal(s, "status", summarized.Status, events.Summarized)
		for i := range 50 {
			Has(s, standIn.Requests()[0].Prompt+summarized.Text("assistant"), fmt.Sprint("step-", i, ":"))
		}
		Lacks(s, summarized.phaseNames(), "fold")

		s.withLLM(func(Asked) Answer { return Answer{Status: 401} })
		failed := s.compact(4000, opening(), spoken(50))
		Equal(s, "a failure folds", failed.Status == events.Pruned && failed.LLMError != "", true)
	})
}

func TestTheEventSaysWhoMayWriteItsSummary(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		summarizer string
		hasModel   bool
		want       string
	}{
		{"", true, "fleet"}, {"", false, ""},
		{events.ByAuto, true, "fleet"}, {events.ByAuto, false, "caller"},
		{events.ByCaller, true, "caller"}, {events.ByNone, true, ""},
	} {
		s := &scene{T: t, format: "chat"}
		if c.hasModel {
			s.withLLM(nil)
		}
		out := s.run(events.Request{
			Transcript: s.body(
				opening(),
				spoken(50),
			),
			Threshold: 4000,
			Options:   events.Options{Summarizer: c.summarizer},
		})
		Equal(t, fmt.Sprint(c, " asks the fleet"), out.LLMCalls > 0, c.want == "fleet")
		Equal(t, fmt.Sprint(c, " asks the caller"), out.SummaryNeeded != nil, c.want == "caller")
		Equal(t, fmt.Sprint(c, " fits meanwhile"), out.TokensAfter <= 4000, true)
	}
}

func TestTheCallerIsAskedForWhatAnAgentMostOftenLacks(t *testing.T) {
	s := &scene{T: t, format: "chat"}
	needed := s.run(events.Request{
		Transcript: s.body(opening(), Talk("t", 20, 400), Work("read", 1, 9), editTotal("one"), Talk("u", 20, 400)),
		Threshold:  8000, Options: events.Options{Summarizer: events.ByCaller, Focus: "taxes"},
	}).SummaryNeeded
	Has(t, needed.Question, "call no tool", "## Decisions", "reason", "## Errors", "## Files", "exact", `"taxes"`,
		"\n#2 edit_file "+totalFile)
	Lacks(t, needed.Question, "#1 read_file")
}

// applying plans a compaction for the caller's summary, and applies the text.
func (s *scene) applying(text string, threshold int, body []byte) outcome {
	s.Helper()
	c := pipeline.Plan(s.Context(), &events.Request{
		Version: events.Version, Transcript: body, Threshold: threshold,
		Options: events.Options{Summarizer: events.ByCaller},
	}, pipeline.Config{})
	result, err := c.Apply(s.Context(), pipeline.Summary{Text: text})
	Must(s, err)
	Equal(s, "status", result.Status, events.Summarized)
	return outcome{result, Read(result.Transcript)}
}

func TestSettledSectionsSurviveFiveSummariesThatDropThem(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		const form = "## Goal\ngoal-%[1]d\n## Decisions\n- chose-%[1]d\n## Errors\n- failed-%[1]d\n" +
			"## Files\n- file-%[1]d\n## Done\n- did-%[1]d\n## Next Steps\n- next-%[1]d"
		body := s.body(opening())
		for n := range 6 {
			tag := fmt.Sprint("r", n)
			out := s.applying(fmt.Sprintf(form, n), 6000, Continue(s.format, body, tag, Talk(tag, 16, 400)))
			for earlier := range n + 1 {
				for _, line := range []string{"chose-", "failed-", "file-", "did-"} {
					Equal(s, fmt.Sprint(line, earlier), strings.Count(out.Text(), fmt.Sprint("- ", line, earlier)), 1)
				}
			}
			Lacks(s, out.Text(), fmt.Sprint("goal-", n-1), fmt.Sprint("next-", n-1))
			body = out.Transcript
		}
		standIn := s.withLLM(nil)
		out := s.run(events.Request{Transcript: Continue(s.format, body, "last", Talk("l", 16, 400)), Threshold: 6000})
		Has(s, standIn.Requests()[0].Prompt, "kept word for word", "Decisions, Done, Errors, Files")
		Has(s, out.handoff(), "- chose-0", "- did-5\nTalked.")
	})
}

func TestTheWorkingSetMarkersAndTheReloadNoticeStandBesideASummary(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		out := s.applying(Summary+"\nDB_PASSWORD=Zq81LmXw04TnVb77RkPd", 12_000, s.body(opening(), Skill("doc", 900),
			Todos("Publish", "pending"), later(), spoken(130),
			readTotal(), editTotal("one"), editTotal("two"), builds(6)))
		Has(s, out.Text("result"), Prose(totalFile, 600))
		Has(s, out.Text("call"), `"two"`)
		Has(s, out.handoff(), Summary, marker("doc"), "Start on the report.")
		Has(s, out.snapshot(), reloadHeading, "skill_view(name='doc')", "Publish")
		Lacks(s, out.Text(), Prose("log0", 600), SkillBody("doc"), "Zq81LmXw04TnVb77RkPd")
	})
}
