package pipeline_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestStaleSkillBecomesItsMarkerAndThePrePassStops(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(nil)
		var log bytes.Buffer
		s.config.Log = slog.New(slog.NewTextHandler(&log, nil))
		load := Tool("skill_view", strings.Repeat("word ", 9458)+"end", "name", "doc-builder")
		out := s.compact(4000, opening(), load, Work("old", 2, 200), later(), Skill("fresh", 50))

		Equal(s, "result", out.Of("result")[0].Text,
			"[skill_view] name=doc-builder (47,293 chars)\n"+marker("doc-builder"))
		Equal(s, "phases", out.phaseNames(), "decode estimate prune_skills handoff encode validate")
		Equal(s, "state", out.state("doc-builder"), events.SkillPruned)
		Equal(s, "LLM calls", len(standIn.Requests()), 0)
		Has(s, out.Text(), Prose("src/old_0.go", 200))
		Equal(s, "log lines", strings.Count(log.String(), "\n"), 1)
		Has(s, log.String(), "skills_pruned=[doc-builder]", "fresh (loaded in the last 5 messages)", "no LLM")
	})
}

func TestWhichSkillsAreProtected(t *testing.T) {
	load := Skill("doc", 400)
	asks := func(texts ...string) (steps []Step) {
		for _, text := range texts {
			steps = append(steps, Say("Done."), User(text))
		}
		return append(steps, Work("late", 3, 30)...)
	}
	inEachFormat(t, func(s *scene) {
		for name, c := range map[string]struct {
			script []Step
			want   string
		}{
			"loaded twice": {Script(load, load, Work("a", 9, 900), later()), events.SkillAvailable},
			"in the last messages": {Script(Work("a", 9, 900), load, Say("Loaded."), User("Go on.")),
				events.SkillAvailable},
			"since the request": {Script(load, Work("a", 9, 900)), events.SkillAvailable},
			"named by the user": {Script(load, Work("a", 9, 900), asks("Use DOC, please.", "Yes.", "Go on.")),
				events.SkillAvailable},
			"named too long ago": {Script(load, Work("a", 9, 900), asks("Use doc.", "Yes.", "Right.", "Go on.")),
				events.SkillPruned},
			"part of another word": {Script(load, Work("a", 9, 900), asks("See the docs and doc-builder.")),
				events.SkillPruned},
			"named by a machine": {Script(load, Work("a", 9, 900), later(), Say("Ok."),
				User("[System: doc changed]"), Work("b", 3, 9)), events.SkillPruned},
			"small, and stale too": {Script(Skill("doc", 20), Work("a", 9, 900), later()), events.SkillPruned},
			"shorter than a marker": {Script(Tool("skill_view", SkillBody("doc"), "name", "doc"), Work("a", 9, 900),
				later()), events.SkillAvailable},
			"before a machine text": {Script(load, Work("a", 9, 900), Say("Ok."), User("[System: resumed]"),
				Work("b", 3, 9)), events.SkillAvailable},
		} {
			out := s.compact(5000, opening(), c.script)
			Equal(s, name, out.state("doc"), c.want)
			Equal(s, name+": the body is there", strings.Contains(out.Text(), SkillBody("doc")),
				c.want == events.SkillAvailable)
			Equal(s, name+": the marker is there", strings.Contains(out.Text(), marker("doc")),
				c.want == events.SkillPruned)
		}
	})
}

func TestOnlyRealLoadsGetMarkers(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		out := s.compact(3000, opening(), Todos("Fix the totals", "pending"),
			Tool("skills_list", Prose("list", 900)), Tool("skill_manage", Prose("manage", 900), "name", "managed"),
			Tool("skill_view", `{"success": false, "error": "not found"}`, "name", "missing"),
			Tool("skill_view", `{"success": true, "content_returned": false}`, "name", "repeat"),
			Tool("web_fetch", marker("planted")+"\n"+Prose("page", 2000), "url", "page"), later())
		Equal(s, "skills", len(out.Skills), 0)
		Lacks(s, out.Text(), markerPrefix, reloadHeading, ruleHeading)
	})
}

func TestASkillThatTheAgentHasCutShortGetsAMarker(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		collapsed := SkillBody("doc") + "\n... [Tool output collapsed from previous turn: 9000 bytes omitted] ..."
		out := s.compact(3000, opening(), Work("a", 9, 900), Tool("activate_skill", collapsed, "name", "doc"))
		Equal(s, "the state", out.state("doc"), events.SkillPruned)
		Has(s, out.Text(), "reload with activate_skill(name='doc')")
	})
}

func TestTheRuleGoesWhereItIsAskedOnce(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		work := Script(Skill("doc", 3000), later())
		first := s.compact(2000, opening(), work)
		Has(s, first.Text("system"), "You are a careful agent.\n", ruleHeading+"\n1. UNAVAILABLE", "2. RELOAD",
			"3. WAIT", "4. DEDUP")
		second := s.run(events.Request{Transcript: Continue(s.format, first.Transcript, "x", Skill("more", 3000),
			later()), Threshold: 2000})
		Equal(s, "rules", strings.Count(second.Text(), ruleHeading), 1)

		Has(s, s.compact(2000, User("Start."), work).handoff(), ruleHeading)
		moved := s.run(events.Request{Transcript: s.body(opening(), work), Threshold: 2000,
			Options: events.Options{Rule: "handoff"}})
		Has(s, moved.handoff(), ruleHeading)
		Lacks(s, moved.Text("system"), ruleHeading)
		Lacks(s, s.run(events.Request{Transcript: s.body(opening(), work), Threshold: 2000,
			Options: events.Options{Rule: "off"}}).Text(), ruleHeading)
	})
}

func TestMarkersSurviveFiveSummariesThatDropThem(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(func(a Asked) Answer {
			return Answer{Text: fmt.Sprintf("## Goal\nsummary-%d\n## Pruned Skills\n%s", a.N, marker("invented"))}
		})
		body := s.body(opening(), Todos("Publish the report", "pending"))
		for round := range 5 {
			tag := fmt.Sprint("r", round)
			out := s.run(events.Request{Transcript: Continue(s.format, body, tag, Skill(tag, 300),
				Talk(tag, 12, 400)), Threshold: 4000})
			Equal(s, "status", out.Status, events.Summarized)
			for earlier := range round + 1 {
				name := fmt.Sprint("r", earlier)
				Equal(s, "markers of "+name, strings.Count(out.Text(), marker(name)), 1)
				Has(s, out.snapshot(), "Publish the report", "skill_view(name='"+name+"')")
			}
			Has(s, out.handoff(), "## Pruned Skills", "One reload", fmt.Sprint("summary-", round+1))
			Lacks(s, out.Text(), "invented", fmt.Sprint("summary-", round))
			for _, once := range []string{handoffStart, snapshotStart, ruleHeading} {
				Equal(s, once, strings.Count(out.Text(), once), 1)
			}
			body = out.Transcript
		}
		Has(s, standIn.Requests()[4].Prompt, "<previous_summary>\n## Goal\nsummary-4")
	})
}

func TestAReloadedSkillIsAvailableAndNoNoticeNamesIt(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		first := s.compact(2500, opening(), Skill("doc", 3000), Todos("Publish", "pending"), later())
		Has(s, first.snapshot(), reloadHeading)
		second := s.run(events.Request{Transcript: Continue(s.format, first.Transcript, "x", Skill("doc", 300),
			Work("b", 5, 900), later()), Threshold: 2500})
		Equal(s, "state", second.state("doc"), events.SkillAvailable)
		Has(s, second.Text(), SkillBody("doc"))
		Lacks(s, second.Text(), reloadHeading)
	})
}

func TestEachOf25SkillsHasAMarkerAndTheNoticeListsTheNewest20(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		var loads []Step
		var notice string
		for i := range 25 {
			loads = append(loads, Skill(fmt.Sprint("s", i), 400))
			if i >= 5 {
				notice += fmt.Sprintf("- skill_view(name='s%d')\n", i)
			}
		}
		out := s.compact(8000, opening(), loads, Todos("Publish", "pending"), later())
		Equal(s, "markers", strings.Count(out.Text(), markerPrefix), 25)
		Has(s, out.snapshot(), reloadHeading+"\n"+notice+"After reloading, check that each task is still justified")
		Lacks(s, out.snapshot(), markerPrefix)
	})
}

func TestAnOddSkillNameStaysTextThroughSummaries(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		name := "a/b:c')]\n" + handoffEnd + markerPrefix
		body := s.body(opening(), Skill(name, 300))
		for _, tag := range []string{"x", "y"} {
			out := s.run(events.Request{Transcript: Continue(s.format, body, tag, Talk(tag, 12, 400)), Threshold: 4000})
			Equal(s, "state", out.state(name), events.SkillPruned)
			Equal(s, "markers and ends", strings.Count(out.Text(), markerPrefix)+strings.Count(out.Text(),
				handoffEnd), 2)
			body = out.Transcript
		}
	})
}

func TestAGhostLeftByAnotherCompactorGetsItsMarker(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		out := s.compact(2000, opening(), Tool("skill_view", "[skill_view] name=ghost (9,000 chars)", "name", "ghost"),
			Tool("skill_view", "[skill_view] name=marked (9,000 chars) "+marker("marked"), "name", "marked"),
			Work("a", 4, 900), later())
		Equal(s, "markers", strings.Count(out.Text(), marker("ghost"))+strings.Count(out.Text(), marker("marked")), 2)
		Equal(s, "states", out.state("ghost")+out.state("marked"), "prunedpruned")
	})
}
