package pipeline_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestEveryAgentsSkillGetsThatAgentsReloadCall(t *testing.T) {
	body := SkillBody("doc") + " " + Prose("doc", 2500)
	launch := Calling("Skill", "Launching skill: doc", "skill", "doc", "args", "ONE-OFF delete the branch")
	launch.Then = body + "\nARGUMENTS: ONE-OFF delete the branch"
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		for _, c := range []struct {
			reload string
			load   []Step
		}{
			{"skill_view(name='doc', file_path='refs/a.md')",
				Script(Tool("skill_view", body, "name", "doc", "file_path", "refs/a.md"))},
			{"Skill(skill='doc')", Script(Do(launch))},
			{"Skill(skill='doc')", Script(Say("Yes?"),
				User("<command-message>doc</command-message>\n<command-name>/doc</command-name>"), User(body))},
			{"Skill(skill='doc')", Script(Tool("Skill", `<skill name="doc">`+body+"</skill>", "skill", "doc"))},
			{"skill(name='doc')", Script(Tool("skill", body, "name", "doc"))},
			{"activate_skill(name='doc')", Script(Tool("activate_skill", body, "name", "doc"))},
			{"read(path='/s/doc/SKILL.md')", Script(Tool("read", body, "path", "/s/doc/SKILL.md"))},
			{`exec_command(cmd='sed -n \'1,200p\' s/doc/SKILL.md')`,
				Script(Tool("exec_command", body, "cmd", "sed -n '1,200p' s/doc/SKILL.md"))},
			{"playbook(title='doc')", Script(Tool("playbook", body, "title", "doc"))},
		} {
			asks := Script(Say("Ok."), User("One."), Say("Ok."), User("Two."), later())
			request := events.Request{Transcript: s.body(opening(), c.load, Todos("Ship", "pending"), asks),
				Threshold: 2500, Options: events.Options{SkillTool: "playbook"}}
			for _, status := range []string{events.Pruned, events.Summarized} {
				out := s.run(request)
				Equal(s, c.reload, out.Status+" "+out.state("doc"), status+" pruned")
				Equal(s, "markers of "+c.reload, strings.Count(out.Text(), "reload with "+c.reload+"]"), 1)
				Has(s, out.snapshot(), "- "+c.reload)
				Lacks(s, out.Text("user", "result"), SkillBody("doc"), "ONE-OFF")
				request.Transcript = Continue(s.format, out.Transcript, "x", Talk("t", 9, 400))
			}
		}
	})
}

func TestWritingASkillFileIsNoLoad(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		out := s.compact(1e6, opening(), Tool("write", "ok", "path", "s/a/SKILL.md"),
			Tool("bash", "ok", "command", "cat x > s/b/SKILL.md"),
			Tool("bash", "s/c/SKILL.md", "command", "ls s/c/SKILL.md"),
			Tool("read", "Error: no such file", "path", "s/d/SKILL.md"))
		Equal(s, "skills", len(out.Skills), 0)
	})
}

func TestEveryAgentsTodos(t *testing.T) {
	items := func(key string) []any {
		return []any{Object(key, "Read", "status", "completed"), Object(key, "Fix it", "status", "in_progress")}
	}
	inEachFormat(t, func(s *scene) {
		for agent, calls := range map[string][]Step{
			"Hermes": Script(Todos("Read", "completed", "Fix it", "pending"),
				Tool("todo_list", "ok", "merge", true, "todos", []any{Object("id", 2, "status", "in_progress")})),
			"Claude Code": Script(Tool("TodoWrite", "ok", "todos", items("content")),
				Tool("TodoWrite", "Error: not saved", "todos", []any{})),
			"its tasks": Script(Tool("TaskCreate", "Task #1 created", "subject", "Read"),
				Tool("TaskCreate", "Task #2 created", "subject", "Fix it"),
				Tool("TaskUpdate", "ok", "taskId", "1", "status", "completed"),
				Tool("TaskUpdate", "ok", "taskId", "2", "status", "in_progress")),
			"OpenCode": Script(Tool("todowrite", "ok", "todos", items("content"))),
			"Droid":    Script(Tool("TodoWrite", "ok", "todos", "1. [completed] Read\n2. [in_progress] Fix it")),
			"Codex":    Script(Tool("update_plan", "ok", "plan", items("step"))),
		} {
			Equal(s, agent, s.compact(2000, opening(), calls, Work("a", 4, 900)).snapshot(),
				"\n- [>] 2. Fix it (in_progress)\n")
		}
	})
}

func TestMachineTextIsNoRequestAndCanBePruned(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		s.withLLM(nil)
		bulk := Prose("bulk", 2500)
		for _, text := range []string{
			reminder("Note: a.go changed on disk since you read it.\n" + bulk),
			"<subagent_notification>" + bulk + "</subagent_notification>", "<bash-stdout>" + bulk +
				"</bash-stdout><bash-stderr></bash-stderr>",
			"<local-command-stdout>" + bulk + "</local-command-stdout>", "[System: " + bulk,
			"[IMPORTANT: Background process " + bulk,
		} {
			script := Script(User("<ide_selection>x</ide_selection> The real request."), Say("Ok."), User(text),
				Work("a", 2, 50))
			Equal(s, text[:20], s.compact(2000, script).Status, events.Pruned)
			Equal(s, "the request stands beside the summary",
				strings.HasSuffix(s.summarize(2000, script, longRun(20)).Text("user"),
					"</ide_selection> The real request."), true)
		}
	})
}

func TestOtherCompactorsSummariesAreMergedAtTheFront(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		standIn := s.withLLM(nil)
		for _, earlier := range [][]Step{
			Script(User("This session is being continued from a previous conversation. OLD-FACT"), Say("Ok.")),
			Script(User("Hi."), Say("Hello."), User("[CONTEXT COMPACTION — reference only] OLD-FACT\n"+marker("doc")),
				Say("Ok.")),
			Script(User("Hi."), Say(handoffStart+" OLD-FACT\n--- END OF CONTEXT SUMMARY — respond below ---")),
		} {
			pruned := s.compact(2500, earlier, User("Go on."), Work("a", 4, 900))
			Has(s, pruned.Of("user")[0].Text, handoffStart, "OLD-FACT")
			Equal(s, "copies", strings.Count(pruned.Text(), "OLD-FACT"), 1)

			summarized := s.compact(2500, earlier, User("Go on."), Talk("t", 9, 400))
			Lacks(s, summarized.Text(), "OLD-FACT")
			Has(s, standIn.Requests()[len(standIn.Requests())-1].Prompt, "OLD-FACT\n</previous_summary>")
			Equal(s, "the marker is carried", strings.Contains(summarized.handoff(), marker("doc")), len(earlier) == 4)
		}
	})
}

func TestKeptToolsAndAnswersAreNeverPruned(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		script := Script(opening(), Tool("policy", Prose("policy", 300)),
			Tool("AskUserQuestion", Prose("answer", 300)), Work("a", 9, 500))
		out := s.run(events.Request{Transcript: s.body(script), Threshold: 1500,
			Options: events.Options{KeepTools: []string{"policy"}}})
		Has(s, out.Text("result"), Prose("policy", 300), Prose("answer", 300))
	})
}

func TestTheResultMarksThePrunedSkillsThatAreNeeded(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		out := s.compact(2500, opening(), Skill("tools/doc-builder", 2000), Skill("lint", 2000),
			Todos("Run the doc builder", "pending"), later())
		Equal(s, "skills", JSON(out.Skills), `[{"name":"tools/doc-builder","state":"pruned",`+
			`"reload":"skill_view(name='tools/doc-builder')","needed":true},`+
			`{"name":"lint","state":"pruned","reload":"skill_view(name='lint')"}]`)
	})
}

func TestSkillsThatShareABlockEachGetAMarker(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		restored := User("<system-reminder>The following skills were invoked in this session:\n### Skill: pdf\n" +
			Prose("pdf", 900) + "</system-reminder>")
		script := Script(opening(), Say("Ok."), restored,
			Tool("bash", Prose("ab", 900), "command", "cat a/SKILL.md b/SKILL.md && npm test"), Work("w", 2, 900))
		kept := s.compact(3000, script)
		Equal(s, "since the request", kept.state("pdf")+kept.state("a")+kept.state("b"), "availableavailableavailable")

		request := events.Request{Transcript: s.body(script, later()), Threshold: 1500}
		for _, tag := range []string{"x", "y"} {
			out := s.run(request)
			Equal(s, "skills", len(out.Skills), 3)
			Has(s, out.handoff(), "Skill(skill='pdf')]", `bash(command='cat "a/SKILL.md"')]`,
				`bash(command='cat "b/SKILL.md"')]`)
			request.Transcript = Continue(s.format, out.Transcript, tag,
				Tool("bash", Prose("h", 50), "command", "head -3 a/SKILL.md"), Work(tag, 3, 900))
		}
	})
}

func TestTheUsersWordsAreKnownWhereverTheyStand(t *testing.T) {
	inEachFormat(t, func(s *scene) {
		words := Prose("words", 300)
		rejected := Call{Tool: "Edit", Args: "{}", Failed: true,
			Result: "Rejected. To tell you how to proceed, the user said:\n" + words}
		for _, said := range [][]Step{
			Script(Do(rejected)),
			Script(Say("Ok."), User("<command-name>/a-new-built-in</command-name>"), User(words)),
			Script(Say("Ok."), User("[System: the model was switched.]\n\n"+words)),
			Script(Say("Ok."), User("<command-name>/model</command-name>"), User(words)),
			Script(Say("Ok."), User("<system-reminder> tags show up. "+words)),
		} {
			Has(s, s.compact(1500, opening(), said, Work("a", 4, 900), later()).Text(), words)
		}
	})
}
