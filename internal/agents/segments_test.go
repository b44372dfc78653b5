package agents_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
)

func reminder(text string) string { return "<system-reminder>\n" + text + "\n</system-reminder>" }

func kindsOf(segments []agents.Segment) string {
	names := map[agents.Kind]string{
		agents.Words: "words", agents.Instruction: "instruction", agents.MidTurnWords: "mid-turn",
		agents.Notice: "notice", agents.SkillText: "skill",
	}
	var kinds []string
	for _, segment := range segments {
		kinds = append(kinds, names[segment.Kind])
	}
	return strings.Join(kinds, " ")
}

func TestOnlyKnownTextIsDisposable(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ text, want string }{
		{"fix the build", "words"},
		{"<div>why is this red?</div>", "words"},
		{"<system-reminder>never closed", "words"},
		{"what does " + reminder("x") + " mean?", "words"},
		{reminder("A rule of a later version.") + " go on", "instruction words"},
		{reminder("Contents of /app/CLAUDE.md:\nUse tabs."), "instruction"},
		{reminder("Context:\n# gitStatus\nclean"), "notice"},
		{reminder("Context:\n# claudeMd\nUse tabs.\n# gitStatus\nclean"), "instruction"},
		{reminder("The task tools haven't been used recently."), "notice"},
		{reminder("The user sent a new message while you were working:\nStop."), "mid-turn"},
		{"The user sent a new message while you were working:\nStop.", "mid-turn"},
		{"<bash-input>ls</bash-input>\n<bash-stdout>a</bash-stdout>", "notice notice"},
		{"[Request interrupted by user]\n\nUse the other file.", "notice words"},
		{"[System: retrying]", "notice"},
		{"# AGENTS.md instructions for /app\n<INSTRUCTIONS>\nUse tabs.\n</INSTRUCTIONS>\n\nGo.", "instruction words"},
		{"<environment_context><cwd>/app</cwd></environment_context>", "instruction"},
		{"<skill>\n<name>a</name>\n<path>/s/a/SKILL.md</path>\ntext\n</skill>", "skill"},
		{"<skill>\n<name>a</name>\nno path to load it from\n</skill>", "instruction"},
		{`<skill name="a" location="/s/a/SKILL.md">text</skill>` + "\n\nGo.", "skill words"},
	} {
		Equal(t, c.text, kindsOf(agents.Split(c.text)), c.want)
	}
}

func TestWhichInstructionReplacesWhich(t *testing.T) {
	t.Parallel()
	agentsMD := func(folder, rule string) string {
		return "# AGENTS.md instructions for " + folder + "\n<INSTRUCTIONS>" + rule + "</INSTRUCTIONS>"
	}
	for _, c := range []struct {
		earlier, later string
		replaces       bool
	}{
		{reminder("Rule."), reminder("Rule."), true},
		{reminder("Rule one."), reminder("Rule two."), false},
		{reminder("Plan mode is active. No edits."), reminder("## Exited Plan Mode\nEdit away."), true},
		{reminder("Plan mode is active. No edits."), reminder("Plan mode still active, as said earlier."), false},
		{reminder("Contents of a/CLAUDE.md:\nOld."), reminder("Contents of a/CLAUDE.md:\nNew."), true},
		{reminder("Contents of a/CLAUDE.md:\nOld."), reminder("Contents of b/CLAUDE.md:\nNew."), false},
		{agentsMD("/a", "Old."), agentsMD("/a", "New."), true},
		{agentsMD("/a", "Old."), agentsMD("/b", "New."), false},
		{"<command_sessions>running 7</command_sessions>", "<command_sessions>none</command_sessions>", true},
	} {
		Equal(t, c.later, agents.Split(c.earlier)[0].Topic == agents.Split(c.later)[0].Topic, c.replaces)
	}
}

func TestOnlyTheEndOfAResultCanBeTheAgents(t *testing.T) {
	t.Parallel()
	const steer = "[OUT-OF-BAND USER MESSAGE — mid-turn]\nStop.\n[/OUT-OF-BAND USER MESSAGE]"
	const rules = "[Subdirectory context discovered: pkg/AGENTS.md]\nUse tabs."
	for _, c := range []struct{ appended, want string }{
		{"\n\n" + steer, "mid-turn"},
		{"\n\n" + rules, "instruction"},
		{"\n\n" + rules + "\n\n" + steer, "instruction mid-turn"},
		{"\n\n" + reminder("Rule.") + "\n\n" + reminder("<total_tokens>9</total_tokens>") + "\n", "instruction notice"},
	} {
		output, segments := agents.CutAppended("the file" + c.appended)
		Equal(t, c.appended, output+": "+kindsOf(segments), "the file: "+c.want)
		Equal(t, "the quick test", agents.MayHaveAppended(rawjson.Quote("the file"+c.appended)), true)
	}
	for _, content := range []string{"a\n" + steer + "\nmore of the page", "1\t" + reminder("x"), "see " + rules} {
		output, _ := agents.CutAppended(content)
		Equal(t, "a page that only holds the tags", output, content)
	}
}

func TestAHermesInvocationNamesItsSkillsAndKeepsTheUsersWords(t *testing.T) {
	t.Parallel()
	invoked := func(name string) string {
		return `[IMPORTANT: The user has invoked the "` + name + `" skill, so follow it.]` + "\n\nRules.\n\n"
	}
	bundle := `[IMPORTANT: The user has invoked the "ops" skill bundle, of two.]` + "\n\nSkills loaded: a, b\n\n" +
		"User instruction: Only May.\n\n[Loaded as part of the bundle.]\nRules."
	for _, c := range []struct{ text, want string }{
		{invoked("a") + "Said alongside the skill invocation: Only May.", "a: Only May."},
		{invoked("a") + invoked("b") + "Said alongside the skill invocation: Only May.", "a b: Only May."},
		{invoked("a"), `a: The user has invoked the "a" skill`},
		{bundle, "a b: Only May."},
	} {
		segments := agents.Split(c.text)
		var names []string
		for _, reload := range segments[0].Reloads {
			names = append(names, reload.Args[0].Value)
		}
		Equal(t, "skills and words", strings.Join(names, " ")+": "+segments[1].Text, c.want)
	}
}

func TestAToolIsASkillLoaderIfItsNameSaysSo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, args, want string }{
		{"load_skill", `{"name":"a"}`, "load_skill(name='a')"},
		{"loadSkill", `{"reason":"x","skillName":"a"}`, "loadSkill(skillName='a')"},
		{"mcp__kb__use_skill", `{"topic":"a"}`, "mcp__kb__use_skill(topic='a')"},
		{"get_skill_instructions", `{"id":"a"}`, "get_skill_instructions(id='a')"},
		{"read_skill_file", `{"skill":"a","path":"r.md"}`, "read_skill_file(skill='a', path='r.md')"},
		{"skills_list", `{"name":"a"}`, ""},
		{"skill_manage", `{"name":"a"}`, ""},
		{"delete_skill", `{"name":"a"}`, ""},
		{"upload_skill", `{"name":"a"}`, ""},
		{"get_skill_level", `{"name":"a"}`, ""},
	} {
		skill, _ := agents.SkillOfCall(c.tool, rawjson.Value(c.args), agents.CustomSkillTool{})
		Equal(t, c.tool, skill.Reload, c.want)
	}
}

func TestResultsThatArriveAsText(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][2]bool{
		"[read_file for 'a.go'] Result:":          {true, true},
		"[execute_command for 'a\nb'] Result:\nx": {true, false},
		"<returncode>0</returncode>\n<output>":    {true, false},
		"OBSERVATION:\nok":                        {true, false},
		"Observation: the page is slow":           {false, false},
		"[note] the Result: is wrong":             {false, false},
	} {
		found, alone := agents.IsTextResult(text)
		Equal(t, text, [2]bool{found, alone}, want)
	}
}
