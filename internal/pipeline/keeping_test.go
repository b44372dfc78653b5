package pipeline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/tokens"
)

// writes is work whose bulk is in the arguments, which only folding can remove.
func writes(tag string, rounds int) (steps []Step) {
	for i := range rounds {
		name := fmt.Sprint(tag, i)
		steps = append(steps, Tool("write_file", "ok", "path", "src/"+name+".go", "content",
			"func build_"+name+"() {}\n"+Prose(name, 400)))
	}
	return steps
}

func (o outcome) log() string {
	_, rest, _ := strings.Cut(o.handoff(), "## Earlier Work")
	log, _, _ := strings.Cut(rest, "\n\n")
	return log
}

func TestFoldedCallsAreInTheLog(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		// The file that is read is too large for the working set.
		out := s.compact(6000, opening(),
			Tool("read_file", "func parseHeader() {}\ntook 0.364s at 0x1400035\n"+Prose("r", 3000), "path",
				"src/read.go").Saying("First I read."),
			Tool("terminal", "Exit code 2\nbuilding\nmain.go:7: error: undefined totalCents\n"+Prose("e", 90),
				"command", "make all"),
			Tool("write_file", "Error: read-only file system", "path", "etc/app.conf", "content", Prose("c", 300)),
			Tool("refund_order", `{"status":"refunded","refund_id":"re_77aa"}`, "order", "A-17", "note",
				Prose("n", 300)), writes("w", 20))
		Has(s, out.phaseNames(), "fold_calls handoff")
		Has(s, out.log(), "Files you wrote: src/w0.go, src/w1.go", "\n#1 read_file src/read.go → returned [read]\n",
			"\n#2 terminal make all → exit 2: main.go:7: error: undefined totalCents",
			"\n#3 write_file etc/app.conf → returned: Error: read-only file system\n",
			"\n#4 refund_order order=A-17 → returned: status=refunded refund_id=re_77aa [action]\n")
		Lacks(s, out.log(), "wrote: etc/app.conf")
		Lacks(s, out.Text(), "First I read.", "recall")
		if size := tokens.Estimate(out.log()); size > 3000*15/100 || out.TokensAfter > 3000 ||
			out.TokensAfter < 2400 {
			s.Errorf("log of %d tokens in an output of %d", size, out.TokensAfter)
		}
	})
}

func TestAFoldedReceiptKeepsItsOutcomeThroughASummary(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		refund := Tool("refund_order", `{"status":"refunded","refund_id":"re_77aa"}`, "order", "A-17", "note",
			Prose("n", 5000))
		first := s.compact(4000, opening(), refund, Work("a", 3, 50))
		second := s.run(events.Request{Transcript: Continue(s.format, first.Transcript, "x", writes("w", 190),
			Talk("t", 12, 400)), Threshold: 4000})
		for _, out := range []outcome{first, second} {
			Has(s, out.log(), "#1 refund_order order=A-17 → returned: ", "re_77aa")
		}
		// The log has a budget of its own, and does not push the summary out.
		Has(s, second.handoff(), Summary, "Not listed: ")
	})
}

func TestTheLeastValuableOutputGoesFirst(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		report, used, unused := Prose("report", 900), Prose("used", 900), Prose("unused", 900)
		script := Script(opening(), Tool("Task", report, "description", "survey"),
			Tool("read_file", used, "path", "src/used.go"),
			Tool("terminal", unused, "command", "make all"), Work("a", 8, 100),
			Say("Next I will edit src/used.go."), User("Do."))
		survivors := func(target int) (names string) {
			text := s.run(events.Request{Transcript: s.body(script), Threshold: 3700, Target: target}).Text()
			for _, name := range []string{"report", "used", "unused"} {
				if strings.Contains(text, Prose(name, 900)) {
					names += name + " "
				}
			}
			return names
		}
		Equal(s, "with one to cut", survivors(3500), "report used ")
		// Which of these two is worth more is a matter of tuning.
		Equal(s, "with more to cut, one of them", slices.Contains([]string{"report ", "used "}, survivors(2300)), true)
	})
}

func TestWhatWasJustRecalledCountsAsFresh(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		recalled := Prose("recalled", 1500)
		Has(s, s.compact(3000, opening(), Work("a", 5, 900), Tool("compactd_recall", recalled, "ref", "r"),
			Work("b", 1, 20)).Text(), recalled)
	})
}

func TestAFinishedPlanDoesNotComeBackWhenItsCallsFold(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		pinned := Do(Todos("Drop the table", "pending").Calls[0], Calling("clarify", "Yes."))
		first := s.compact(4000, opening(), pinned, Todos("Drop the table", "completed"), writes("w", 20))
		Lacks(s, s.run(events.Request{Transcript: Continue(s.format, first.Transcript, "x", writes("v", 20)),
			Threshold: 4000}).Text(), snapshotStart)
	})
}

func TestTheUsersWordsAndProtectedSkillsCrossASummary(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(nil)
		request := events.Request{Threshold: 4000, Options: events.Options{Focus: "the tax rules"},
			Transcript: s.body(opening(),
				Say("Ok."), User("too long "+Prose("long", 2900)), Say("Ok."), User("Never touch `prod`.\nEver."),
				Skill("small", 300), Skill("huge", 2900),
				Say("Ok."), User("Use small and huge."), longRun(30))}
		out := s.run(request)
		Equal(s, "states", out.Status+" "+out.state("small")+" "+out.state("huge"), "summarized available pruned")
		Has(s, out.Text("result"), SkillBody("small"))
		Has(s, out.handoff(), "\nStart on the report.\n", "\nNever touch `prod`.\nEver.\n", marker("huge"))
		Lacks(s, out.Text(), "too long")
		Has(s, standIn.Requests()[0].Prompt, `"the tax rules"`, Prose("long", 2900))
	})
}

func TestADigestStandsInWhenNoSummaryCanBeHad(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		request := events.Request{Transcript: s.body(opening(), Skill("doc", 200), plan(), Talk("t", 12, 400)),
			Threshold: 4000, Options: events.Options{Fallback: "digest"}}
		none := s.run(request)
		s.withLLM(func(Asked) Answer { return Answer{Status: 503} })
		for code, out := range map[string]outcome{"no_summarizer": none, "llm_unavailable": s.run(request)} {
			Equal(s, "status", out.Status+out.Reason, events.Digested)
			Has(s, out.LLMError, code)
			Has(s, out.handoff(), "## Digest", "- Assistant: answer t-9", marker("doc"))
		}
	})
}

func TestReceiptsOutliveLaterWork(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		body := s.body(opening(), Tool("create_issue", "Created issue #4521: TypeError: total is undefined", "body",
			Prose("b", 400)),
			Tool("bash", "created re_88bb", "command", "curl -s https://pay.test/refunds -d charge=ch_1 | grep re_"),
			Tool("Task", "Cause: job_1234", "prompt", Prose("p", 400)))
		var ids []string
		for round := range 3 {
			tag := fmt.Sprint("r", round)
			var refunds []Step
			for i := range 3 {
				ids = append(ids, fmt.Sprint("re_", tag, i))
				refunds = append(refunds, Tool("refund_order", "refunded "+ids[len(ids)-1], "note", Prose(tag, 600)))
			}
			out := s.run(events.Request{Transcript: Continue(s.format, body, tag, refunds, writes(tag, 30)),
				Threshold: 9000})
			Has(s, out.Text(), append(ids, "#4521", "re_88bb")...)
			Lacks(s, out.Text(), "→ failed")
			Equal(s, "the report outlives the first compaction", round > 0 ||
				strings.Contains(out.Text(), "job_1234"), true)
			body = out.Transcript
		}
	})
}

func TestASmallTargetKeepsReceiptsAndUnmendedFailures(t *testing.T) {
	refund := func(id string) Step {
		return Tool("refund_order", `{"status":"refunded","refund_id":"re_`+id+`"}`, "order", "A-"+id)
	}
	failure := Tool("terminal", "Exit code 2\nmain.go:7: error: undefined totalCents", "command", "make all")
	for _, target := range []int{1000, 1500, 2000} {
		t.Run(fmt.Sprint("target ", target), func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				out := s.run(events.Request{Threshold: 4000, Target: target,
					Transcript: s.body(opening(), refund("77aa"), refund("88bb"), failure, writes("w", 10), small(1))})
				Equal(s, "the target is met", out.TargetMet, true)
				Has(s, out.log(), "re_77aa", "re_88bb", "make all → exit 2: main.go:7: error: undefined")
			})
		})
	}
}
