package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAtTheThresholdTheInputComesBackByteForByte(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		body := append(s.body(opening(), Skill("doc", 500), plan(), later()), "\r\n"...)
		size := s.run(events.Request{Transcript: body, Threshold: 1e6}).TokensBefore
		at := s.run(events.Request{Transcript: body, Threshold: size})
		Equal(s, "status", at.Status, events.Unchanged)
		Equal(s, "bytes", string(at.Transcript), string(body))
		Equal(s, "state", at.state("doc"), events.SkillAvailable)
		Equal(
			s,
			"status one token lower",
			s.run(events.Request{Transcript: body, Threshold: size - 1}).Status,
			events.Pruned,
		)
	})
}

func TestDedupeKeepsTheLatestCopy(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		read := func(text string, offset int) Step { return Tool("read_file", text, "path", "a.go", "offset", offset) }
		same := Tool("terminal", Prose("same", 900), "command", "ls -R")
		script := Script(
			opening(),
			same,
			read(Prose("v1", 900), 1),
			read(Prose("other", 300), 500),
			same,
			read(Prose("v2", 900), 1),
			read("File unchanged since last read. "+Prose("notice", 60), 500),
			later(),
		)
		out := s.run(events.Request{Transcript: s.body(script), Threshold: 3500, Target: 3000})
		Has(s, out.phaseNames(), "dedupe handoff")
		results := out.Of("result")
		Has(s, results[0].Text, "repeated by a later result")
		Has(s, results[1].Text, "replaced by a later read")
		Has(s, out.Text(), Prose("same", 900), Prose("v2", 900), Prose("other", 300))
	})
}

func TestAStubSaysWhatRanHowItEndedAndHowBigItWas(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		filler := Prose("filler", 900)
		script := Script(
			opening(),
			Tool("read_file", strings.Repeat("line of text\n", 400), "path", "src/a.go"),
			Tool("write_file", "Error: disk quota exceeded\n"+filler, "path", "out.txt", "content", "x"),
			Tool(
				"terminal",
				JSON(Object("output", "compiling\n"+filler+"\nTypeError: nil map\n"+filler, "exit_code", 2)),
				"command",
				"make",
			),
			Tool("refund_order", "Refunded in full. "+filler+` "refund_id": "re_77aa"`, "order", "A-17"),
			later(),
		)
		out := s.run(events.Request{Transcript: s.body(script), Threshold: 1500, Target: 800})
		Has(s, out.Text("result"),
			"[pruned: #1 read_file src/a.go → returned | 5,200 chars]",
			"#2 write_file out.txt → returned: Error: disk quota exceeded",
			"#3 terminal make → exit 2: TypeError: nil map",
			"#4 refund_order order=A-17 → returned: Refunded in full.", "re_77aa")
	})
}

func TestThePrePassAimsForTheTargetAndSparesTheTail(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		out := s.compact(10_000, opening(), Work("a", 20, 500))
		if out.TokensAfter > 5000 || out.TokensAfter < 4400 || !out.TargetMet {
			s.Errorf("%d tokens are not just under the target of 5000", out.TokensAfter)
		}
		Has(s, out.Text(), Prose("src/a_19.go", 500), Prose("src/a_17.go", 500))

		missed := s.compact(5000, opening(), Work("a", 2, 900), Talk("t", 10, 400))
		Equal(s, "status", missed.Status, events.Pruned)
		Equal(s, "target met", missed.TargetMet, false)
	})
}

func TestTheUsersAnswerIsNeverPruned(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		answer := Prose("answer", 400)
		Has(
			s,
			s.compact(1500, opening(), Tool("clarify", answer, "question", "Which?"), Work("a", 9, 500)).Text("result"),
			answer,
		)
	})
}

func TestAHugeLastResultKeepsItsEndsWithoutAnLLM(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(nil)
		out := s.compact(
			4000,
			opening(),
			Work("a", 2, 200),
			Tool("terminal", "FIRST 日本語 "+Prose("log", 30_000)+" LAST", "command", "make"),
		)
		Equal(s, "status", out.Status, events.Pruned)
		Equal(s, "LLM calls", len(standIn.Requests()), 0)
		Equal(s, "it is clipped only as far as it must be", out.TokensAfter > 3800, true)
		Has(s, out.Text("result"), "FIRST 日本語", "chars cut from the middle", " LAST", "src/a_1.go")
	})
}

func TestProtectedSkillsGiveWayLastAndWithMarkers(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		script := Script(opening(), Skill("first", 2000), Skill("second", 500), Work("a", 1, 300))
		spared := s.compact(2900, script)
		Equal(s, "states", spared.state("first")+" "+spared.state("second"), "available available")
		out := s.compact(1500, script)
		Equal(s, "states", out.state("first")+" "+out.state("second"), "pruned available")
		Has(s, out.Text(), marker("first"), Prose("src/a_0.go", 300))
	})
}

func TestTheTailIsKeptWhenGivingItUpWouldNotHelp(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		out := s.compact(2000, opening(), Work("old", 2, 900), Talk("t", 10, 400), Work("new", 1, 200))
		Equal(s, "status", out.Status, events.OverThreshold)
		Has(s, out.Reason, "no_summarizer: ", "--llm-model")
		Has(s, out.Text(), Prose("src/new_0.go", 200))
		Lacks(s, out.Text(), Prose("src/old_0.go", 900))

		talk := s.body(opening(), Talk("t", 10, 400))
		Equal(
			s,
			"an input that cannot shrink",
			string(s.run(events.Request{Transcript: talk, Threshold: 2000}).Transcript),
			string(talk),
		)
	})
}

// Removing an opening row makes a handoff necessary, and the pre-pass has to count that before it stops.
func TestAHigherThresholdNeverMakesItIrreducible(t *testing.T) {
	t.Parallel()
	body := Render("anthropic", Say("").Thinking(Prose("opening", 300)), User("Go."), Work("a", 4, 150))
	for threshold := 560; threshold < 720; threshold += 4 {
		request := events.Request{Transcript: body, Threshold: threshold, Target: threshold}
		Equal(
			t,
			fmt.Sprint("the status at ", threshold),
			compactChecked(t, request, pipeline.Config{}).Status,
			events.Pruned,
		)
	}
}
