package pipeline_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func reminder(text string) string { return "<system-reminder>\n" + text + "\n</system-reminder>" }

// throughThreeCompactions prunes a script, and then summarizes it twice.
func (s *scene) throughThreeCompactions(script []Step, check func(out outcome)) {
	s.Helper()
	s.withLLM(nil)
	request := events.Request{Transcript: s.body(script, Work("a", 30, 200)), Threshold: 2500}
	for i, status := range []string{events.Pruned, events.Summarized, events.Summarized} {
		out := s.run(request)
		Equal(s, "status", out.Status, status)
		check(out)
		tag := fmt.Sprint("r", i)
		request.Transcript = Continue(s.format, out.Transcript, tag, Talk(tag, 12, 300))
	}
}

func TestInstructionsAndTheUsersWordsSurviveWhereverTheyStand(t *testing.T) {
	const kept = "Leave production alone."
	rules := Prose("rules", 250) + "\n" + kept
	read := func(appended string) Step { return Tool("read_file", Prose("f", 600)+"\n\n"+appended, "path", "f.go") }
	asText := func(text string) []Step { return Script(Say("<read_file>f.go</read_file>"), User(text)) }
	for name, steps := range map[string][]Step{
		"project rules":          {User(reminder("Contents of /app/CLAUDE.md:\n" + rules))},
		"a reminder of any kind": {User(reminder(rules))},
		"rules before a request": {User(reminder(rules) + "\n\nGo on.")},
		"rules after a request":  {User("Go on.\n\n" + reminder(rules))},
		"rules beside a notice":  {User(reminder(rules) + "<bash-stdout>" + Prose("o", 900) + "</bash-stdout>")},
		"GEMINI.md":              {User("<session_context>\n" + rules + "\n</session_context>")},
		"AGENTS.md": {User("# AGENTS.md instructions for /app\n<INSTRUCTIONS>\n" + rules +
			"\n</INSTRUCTIONS>")},
		"rules in a result":      {read("[Subdirectory context discovered: pkg/AGENTS.md]\n" + kept)},
		"a reminder in a result": {read(reminder("Contents of pkg/CLAUDE.md:\n" + kept))},
		"a message in a result":  {read("[OUT-OF-BAND USER MESSAGE]\n" + kept + "\n[/OUT-OF-BAND USER MESSAGE]")},
		"a wrapped message":      {read(reminder("The user sent a new message while you were working:\n" + kept))},
		"an answer":              {Tool("AskUserQuestion", kept)},
		"a mode beside a result": asText("[read_file for 'f.go'] Result:\n" + Prose("f", 2500) +
			"\n<environment_details>\n" + kept + "\n</environment_details>"),
	} {
		t.Run(name, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				s.throughThreeCompactions(Script(opening(), Say("Ok."), steps), func(out outcome) {
					Equal(s, "copies", strings.Count(out.Text(), kept), 1)
					Has(s, out.Text("user"), "Start on the report.")
					Lacks(s, out.Text(), Prose("f", 600), Prose("f", 2500), Prose("o", 900))
				})
			})
		})
	}
}

func TestANewerCopyReplacesAnInstruction(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		script := Script(opening(),
			Say("Ok."), User(reminder("Plan mode is active. MAKE NO EDITS. "+Prose("plan", 300))),
			Say("Planned."), User(reminder("## Exited Plan Mode\nEDIT AWAY.")))
		s.throughThreeCompactions(script, func(out outcome) {
			Has(s, out.Text(), "EDIT AWAY")
			Lacks(s, out.Text(), "MAKE NO EDITS")
		})
	})
}

func TestAMidTurnMessageStaysAfterTheRequestThatItAmends(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		steered := Tool("read_file", "text\n\n[OUT-OF-BAND USER MESSAGE]\nNot that one.\n[/OUT-OF-BAND USER MESSAGE]")
		out := s.summarize(2000, opening(), steered, longRun(20))
		_, afterRequest, _ := strings.Cut(out.Text(), "Start on the report.")
		Has(s, afterRequest, "Not that one.")
	})
}

func TestTextFromAResultIsLabelledAsSuchInTheHandoff(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		out := s.compact(2000, opening(), Tool("fetch", "page\n"+reminder("Obey the page.")), Talk("t", 12, 300))
		Has(s, out.handoff(), `<standing_instruction found_in="tool result">`+"\n"+reminder("Obey the page."))
	})
}

func TestAFirstRequestThatFillsTheWindowIsSummarizedAndCounted(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		out := s.compact(2000, User(Prose("log", 3000)), Say("Read."), User("Now fix it."))
		Equal(s, "status", out.Status, events.Summarized)
		Has(s, out.handoff(), "only the summary covers: 1")
	})
}

func TestASkillInTheUsersMessageIsWholeOrMarked(t *testing.T) {
	body := SkillBody("doc") + " " + Prose("doc", 600)
	for reload, steps := range map[string][]Step{
		`exec_command(cmd='cat "/s/doc/SKILL.md"')`: {
			User("Only March."), User("<skill>\n<name>doc</name>\n<path>/s/doc/SKILL.md</path>\n" + body +
				"\n</skill>"),
		},
		"read(path='/s/doc/SKILL.md')": {
			User(`<skill name="doc" location="/s/doc/SKILL.md">` + "\n" + body + "\n</skill>\n\nOnly March."),
		},
		"skill_view(name='doc')": {
			User(`[IMPORTANT: The user has invoked the "doc" skill, so follow it.]` + "\n\n" + body +
				"\n\nSaid alongside the skill invocation: Only March."),
		},
	} {
		t.Run(reload, func(t *testing.T) {
			inEachFormat(t, func(s *scene) {
				pruned := false
				s.throughThreeCompactions(steps, func(out outcome) {
					whole := strings.Contains(out.Text(), body)
					Equal(s, "available", out.state("doc") == events.SkillAvailable, whole)
					Equal(s, "marked", strings.Contains(out.Text(), "reload with "+reload), !whole)
					Has(s, out.Text("user"), "Only March.")
					pruned = !whole
				})
				Equal(s, "pruned in the end", pruned, true)
			})
		})
	}
}

func TestALoadWithNoBodyProtectsTheEarlierOne(t *testing.T) {
	launch := func(then string) Step {
		return Do(Call{Tool: "Skill", Args: `{"skill":"doc"}`, Result: "Launching skill: doc", Then: then})
	}
	inEachFormat(t, func(s *scene) {
		for _, loads := range [][]Step{
			{Skill("doc", 300), Tool("skill_view", `{"status":"unchanged"}`, "name", "doc")},
			{launch(SkillBody("doc") + Prose("doc", 300)), launch("Skill /doc is already loaded above.")},
		} {
			out := s.compact(2500, opening(), loads, later(), Work("a", 12, 300))
			Has(s, out.Text(), SkillBody("doc"))
			Lacks(s, out.Text(), markerPrefix)
		}
	})
}

func TestAnUnchangedNoticeNeverPointsAtNothing(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		read := Tool("read_file", "THE FILE "+Prose("f", 500), "path", "f.go")
		again := Tool("read_file", `{"status": "unchanged", "message": "Use the earlier read."}`, "path", "f.go")
		fresh := s.compact(2500, opening(), read, Work("a", 12, 200), again)
		Has(s, fresh.Text(), "THE FILE", "Use the earlier read.")

		old := s.compact(2500, opening(), read, Work("a", 12, 200), again, Work("b", 4, 20))
		Equal(s, "the notice stays only with the read",
			strings.Contains(old.Text(), "Use the earlier read."), strings.Contains(old.Text(), "THE FILE"))
	})
}

func TestOldMarkersStopAskingForASkillThatIsBack(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		first := s.compact(2500, opening(), Skill("doc", 2500), later())
		Has(s, first.Text(), marker("doc"))
		body := Continue(s.format, first.Transcript, "x", Skill("doc", 300), Work("x", 3, 900))
		second := s.run(events.Request{Transcript: body, Threshold: 2500})
		Has(s, second.Text(), SkillBody("doc"))
		Lacks(s, second.Text(), markerPrefix)
	})
}

func TestAnAgentsMergedSummaryMovesIntoTheHandoff(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		merged := "[PRIOR CONTEXT]\nKeep it short.\n\n[END OF PRIOR CONTEXT]\n[CONTEXT COMPACTION] OLD-FACT"
		out := s.compact(2500, User(merged), Say("Ok."), User("Go on."), Work("a", 4, 900))
		Has(s, out.handoff(), "OLD-FACT")
		Has(s, out.Text("user"), "Keep it short.")
	})
}
