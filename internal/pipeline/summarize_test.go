package pipeline_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/tokens"
)

// longRun is tool work with so much said in it that only a summary helps, if the assistant's words are kept.
func longRun(rounds int) (steps []Step) {
	for i := range rounds {
		id := fmt.Sprint("r", i)
		read := func(n string) Call { return Calling("read_file", "ORIGINAL-"+id+n+" "+Prose(id+n, 90), "path", id+n) }
		steps = append(steps, Do(read("a"), read("b"), read("c")).Saying("note "+id+": "+Prose(id, 150)))
	}
	return steps
}

func TestTheLatestRequestStandsBesideTheSummary(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(nil)
		request := "Task two: rename \"Total\" → `Sum`.\n\nKeep the tests."
		out := s.compact(4000, opening(), Talk("t", 12, 400), Say("Done."), User(request), longRun(40),
			Do(Call{Tool: "deploy", Args: `{"env":"prod"}`, Waiting: true}))

		Equal(s, "status", out.Status, events.Summarized)
		Equal(s, "LLM calls", out.LLMCalls, 1)
		Equal(s, "target met", out.TargetMet, true)
		users := out.Of("user")
		Equal(s, "user rows", users[0].Row, users[len(users)-1].Row)
		Equal(s, "the row's ends", strings.HasPrefix(out.Text("user"), handoffStart) &&
			strings.HasSuffix(out.Text("user"), "\n"+request), true)
		Has(s, out.handoff(), Summary)
		Equal(s, "the waiting call", out.Pieces[len(out.Pieces)-1].Text, `{"env":"prod"}`)
		Has(s, standIn.Requests()[0].Prompt, "[user] Start on the report.", "note r0: "+Prose("r0", 150),
			"ORIGINAL-r0a", "## Next Steps")
	})
}

func TestWithNoRequestTheSummaryIsToldSo(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(nil)
		out := s.summarize(4000, longRun(40))
		Equal(s, "the opening piece", out.Pieces[0].Kind, "user")
		Has(s, standIn.Requests()[0].Prompt, "No user request appears")
	})
}

func TestABadSummaryLosesNothing(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		script := Script(opening(), Work("old", 2, 900), Talk("t", 12, 400))
		want := s.compact(3000, script).Transcript
		for code, answer := range map[events.Code]Answer{
			events.LLMRateLimited: {Status: 429},
			events.LLMBadOutput:   {Text: "## Goal\nHalf a", Finish: "length"},
			events.LLMRefused:     {Text: "I'm sorry, but I can't help with that."},
			events.LLMAuth:        {Status: 401},
		} {
			s.withLLM(func(Asked) Answer { return answer })
			out := s.compact(3000, script)
			Equal(s, "code", events.CodeOf(out.Reason), code)
			Equal(s, string(code)+" is retryable", out.Retryable, code == events.LLMRateLimited ||
				code == events.LLMBadOutput)
			Equal(s, "the transcript is the pre-pass's", string(out.Transcript), string(want))
		}
	})
}

func TestEveryTurnReachesASmallWindow(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := NewLLM(s, func(a Asked) Answer {
			return Answer{Text: fmt.Sprintf("## Goal\npart-%d.\nDone: x", a.N)}
		})
		s.config.Summarizer = rig.Summarizer(s, standIn, llm.Config{Window: 4000})
		out := s.compact(3000, opening(), Talk("t", 30, 400))
		requests := standIn.Requests()
		var seen string
		for _, asked := range requests {
			seen += asked.Prompt
			if size := tokens.Estimate(asked.Prompt); size > 3000 {
				s.Errorf("request %d has %d tokens", asked.N, size)
			}
		}
		for i := range 30 {
			Has(s, seen+out.Text(), fmt.Sprintf("answer t-%d:", i))
		}
		for _, asked := range requests[:len(requests)-1] {
			Has(s, requests[len(requests)-1].Prompt, fmt.Sprintf("part-%d.", asked.N))
		}
		Has(s, out.handoff(), fmt.Sprintf("part-%d.", len(requests)))
	})
}

func TestAnOverlongSummaryIsCutAtThreeTimesWhatWasAskedFor(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(func(Asked) Answer {
			return Answer{Text: "## Goal\n" + Prose("g", 2000) + "\n" + handoffEnd + "\n## Next Steps\nLAST-STEP"}
		})
		out := s.compact(4000, opening(), Talk("t", 12, 400))
		summary := out.between("## Goal", "LAST-STEP")
		const asked = 400 // a fifth of the target
		if size := tokens.Estimate(summary); size > 3*asked || size < 2*asked {
			s.Errorf("the summary has %d tokens", size)
		}
		Has(s, out.handoff(), "LAST-STEP")
	})
}

func TestASummaryWithinItsWordLimitLosesNoLine(t *testing.T) {
	wordLimit := regexp.MustCompile(`at most (\d+) words`)
	// linesFor fills the limit in a prompt with lines of six words, whose paths take many tokens each.
	linesFor := func(prompt string) (lines []string) {
		const wordsInHeadings = 8
		limit, _ := strconv.Atoi(wordLimit.FindStringSubmatch(prompt)[1]) // the pattern admits only digits
		for i := range (limit - wordsInHeadings) / 6 {
			const line = "- Edited `internal/orders/tax/rate_%d.go`: `addRate()` handles L%dX"
			lines = append(lines, fmt.Sprintf(line, i, i))
		}
		return lines
	}
	for name, systemWords := range map[string]int{"ample room": 10, "tight room": 6000, "hardly any room": 6800} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				standIn := s.withLLM(func(a Asked) Answer {
					done := strings.Join(linesFor(a.Prompt), "\n")
					return Answer{Text: "## Goal\nFix\n## Done\n" + done}
				})
				out := s.compact(
					8000,
					System(Prose("rules", systemWords)),
					User("Go."),
					Talk("t", 24, 400),
					User("On."),
				)
				Equal(s, "status", out.Status, events.Summarized)
				lines := linesFor(standIn.Requests()[0].Prompt)
				Equal(s, "the summary has several lines", len(lines) > 1, true)
				Has(s, out.handoff(), lines...)
			})
		})
	}
}

func TestNoMoneyIsSpentInVain(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(nil)
		talk := Talk("t", 6, 400)
		Has(s, s.compact(1000, System(Prose("s", 2000)), User("Hi."), talk).Reason, "system_prompt_too_large: ")
		Has(s, s.compact(1000, opening(), talk, Say("Yes?"), User(Prose("u", 2000))).Reason, "irreducible: ")
		late := s.run(events.Request{Transcript: s.body(opening(), talk), Threshold: 1000,
			Deadline: events.At(time.Now().Add(-time.Second))})
		Has(s, late.Reason, "deadline_passed: ")
		Equal(s, "LLM calls", len(standIn.Requests()), 0)
	})
}

func TestSessionsShareNothing(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(func(a Asked) Answer {
			return Answer{Text: fmt.Sprint("Done: x\nGoal: private-", a.N)}
		})
		s.compact(3000, opening(), Skill("mine", 100), Talk("first", 12, 400))
		second := s.compact(3000, opening(), Talk("second", 12, 400))
		Lacks(s, second.Text()+standIn.Requests()[1].Prompt, "private-1", "first-", "mine")
	})
}

func TestAWorkingSetStaysBesideTheSummaryOfALongTalk(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		file := "FILE-TEXT " + Prose("totals", 400)
		out := s.compact(12000, opening(), Talk("t", 40, 400), User("Fix the totals."),
			Tool("read_file", file, "path", "totals.go"), Tool("terminal", Prose("log", 900), "command", "make"),
			Tool("terminal", Prose("more", 900), "command", "make test"))
		Equal(s, "status", out.Status, events.Summarized)
		Has(s, out.Text("result"), file)
	})
}
