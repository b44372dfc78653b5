package toolcall

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
	kit "github.com/compactd/compactd/internal/testkit"
)

func TestTheFirstVerbInANameDecides(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, tool string
		want       Effect
	}{
		{"a verb may follow its noun", "orders_list", Lookup},
		{"a later verb is a noun", "get_patch", Lookup},
		{"also after one that acts", "update_list", Act},
		{"words may be joined by capitals", "createPullRequest", Act},
		{"or by hyphens", "fetch-page", Lookup},
		{"a part of a word is no verb", "budget_settings", Unknown},
		{"a second verb that acts overrules", "search_and_delete", Act},
		{"a second verb that looks does not", "create_or_get", Act},
		{"a server's name says nothing", "mcp__deploy__get_status", Lookup},
		{"nor does a namespace", "search.reindex", Unknown},
		{"a read of no file is a lookup", "read_channel", Lookup},
		{"a write of no file acts elsewhere", "edit_comment", Act},
		{"running no command may be anything", "run_workflow", Unknown},
		{"thinking", "think", Think},
		{"asking", "AskUserQuestion", Ask},
		{"delegating", "delegate_task", Delegate},
		{"recalling, under any host's prefix", "mcp__gateway__compactd_recall", Recall},
	} {
		kit.Equal(t, c.rule, describe(c.tool, `{}`).Effect, c.want)
	}
}

func TestArgumentsRefineWhatANameSays(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, tool, args string
		want             Effect
	}{
		{"an editor that views", "str_replace_editor", `{"command":"view","path":"a"}`, Read},
		{"an editor that creates", "str_replace_editor", `{"command":"create","path":"a"}`, Write},
		{"creating a file", "create_file", `{"path":"a"}`, Write},
		{"creating something else from a file", "create_release", `{"path":"a"}`, Act},
		{"code is not read as a command", "execute_python", `{"code":"ls"}`, Run},
		{"an action that acts", "cron", `{"action":"remove"}`, Act},
		{"an action cannot name a command", "cron", `{"action":"run","command":"ls"}`, Unknown},
		{"an action does not overrule the name", "send_report", `{"action":"list"}`, Act},
		{"a todo list", "TodoWrite", `{"todos":[]}`, Plan},
		{"a poll may feed a process", "write_stdin", `{"session_id":4}`, Run},
		{"a poll of an agent returns its report", "wait_agent", `{"id":"a"}`, Delegate},
		{"a router is the tool that it names", "call_tool", `{"name":"get_order"}`, Lookup},
		{"its arguments may be a string", "call_tool", `{"name":"bash","args":"{\"cmd\":\"git push\"}"}`, Act},
		{"a routed tool is not the agent's own", "call_tool", `{"name":"ask_user"}`, Unknown},
		{"another tool's name is only an argument", "delete_tool", `{"name":"get_order"}`, Act},
		{"a command's words stay apart", "shell", `{"command":["grep","a > b","c.go"]}`, Lookup},
	} {
		kit.Equal(t, c.rule, describe(c.tool, c.args).Effect, c.want)
	}
}

func TestWhichEffectsOnlyReadAndWhichMayAct(t *testing.T) {
	t.Parallel()
	for effect := Unknown; effect <= Recall; effect++ {
		use := Use{Effect: effect}
		kit.Equal(t, "only reads", use.OnlyReads(), effect == Read || effect == Lookup || effect == Recall)
		kit.Equal(t, "may act", use.MayAct(), effect == Act || effect == Unknown)
	}
}

func TestWhichFilesAToolNamesAndWrites(t *testing.T) {
	t.Parallel()
	const patch = "*** Begin Patch\n*** Add File: new.go\n+x\n*** Delete File: old.go\n*** End Patch"
	for _, c := range []struct{ rule, tool, args, named, written string }{
		{"a read", "read", `{"filePath":"a.go"}`, "a.go", ""},
		{"an edit", "NotebookEdit", `{"notebook_path":"a.ipynb"}`, "a.ipynb", "a.ipynb"},
		{"a deletion", "remove_file", `{"path":"a.go"}`, "a.go", ""},
		{"a deletion by a provider's tool", "apply_patch", `{"type":"delete_file","path":"a.go"}`, "a.go", ""},
		{"the folder of a search is no file", "grep", `{"path":"src"}`, "", ""},
		{"a patch as free text", "apply_patch", patch, "new.go old.go", "new.go"},
		{"a patch as a string", "apply_patch", kit.JSON(patch), "new.go old.go", "new.go"},
		{"a patch in an argument", "patch", kit.JSON(kit.Object("patchText", patch)), "new.go old.go", "new.go"},
		{
			"a patch as a word",
			"shell", `{"command":["apply_patch",` + kit.JSON(patch) + `]}`, "new.go old.go", "new.go",
		},
		{"a patch with Windows line ends", "apply_patch", "*** Update File: a.go\r\n", "a.go", "a.go"},
		{"a header that a patch adds as text", "apply_patch", "*** Add File: a\n+*** Add File: b", "a", "a"},
	} {
		use := describe(c.tool, c.args)
		kit.Equal(t, c.rule+": named", strings.Join(use.Paths, " "), c.named)
		kit.Equal(t, c.rule+": written", strings.Join(use.Written, " "), c.written)
	}
}

func TestALabelHasTheShortArguments(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("folder/", 25) + "a.go"
	for _, c := range []struct{ rule, tool, args, want string }{
		{"in the order given", "refund", `{"order":"A-17","cents":250}`, "refund order=A-17 cents=250"},
		{"four at most", "set", `{"a":1,"b":2,"c":3,"d":4,"e":5}`, "set a=1 b=2 c=3 d=4"},
		{"a list is compact", "invite", `{"to": ["ann", "bo"]}`, `invite to=["ann","bo"]`},
		{"empty ones are left out", "send", `{"cc":null,"note":"","to":"ann"}`, "send to=ann"},
		{"so are long ones", "send", `{"body":"` + strings.Repeat("x", 121) + `","to":"ann"}`, "send to=ann"},
		{"a prompt is never restated", "Task", `{"prompt":"Delete it.","kind":"explore"}`, "Task kind=explore"},
		{"a file's tool shows only the path", "edit", `{"path":"a.go","old":"x"}`, "edit a.go"},
		{"a long path keeps its end", "read", `{"path":"` + deep + `"}`, "read " + deep},
		{"a router shows the tool", "use_tool", `{"name":"pay","args":{"id":7}}`, "use_tool pay id=7"},
		{"a secret is masked", "login", `{"password":"hunter2Xy"}`, "login password=[REDACTED]"},
	} {
		kit.Equal(t, c.rule, describe(c.tool, c.args).Label(c.tool), c.want)
	}
}

func TestASkillIsReloadedByTheArgumentsThatLocateIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, tool, args, want string }{
		{"other arguments go", "read", `{"path":"pdf/SKILL.md","why":"forms"}`, "read(path='pdf/SKILL.md')"},
		{"the folder stays", "sh_exec", `{"cmd":"cat SKILL.md","cwd":"pdf"}`, "sh_exec(cmd='cat SKILL.md', cwd='pdf')"},
		{
			"a list of words becomes a command", "shell", `{"command":["cat","pdf/SKILL.md"]}`,
			"shell(command='cat pdf/SKILL.md')",
		},
		{
			"other work is not done again", "shell", `{"workdir":"/s","cmd":"git push; cat pdf/SKILL.md"}`,
			`shell(cmd='cat "pdf/SKILL.md"', workdir='/s')`,
		},
		{
			"a script calls the skill tool without its one-off request", "exec",
			`await tools.Skill({skill: "pdf", args: "fill a.pdf"})`,
			`exec(input='text(await tools.Skill({"skill":"pdf"}));')`,
		},
	} {
		use := describe(c.tool, c.args)
		skill, loaded := SkillLoaded(c.tool, rawjson.Value(c.args), use, agents.CustomSkillTool{})
		if !loaded {
			skill = SkillsShown(c.tool, rawjson.Value(c.args), use)[0]
		}
		kit.Equal(t, c.rule, skill.Reload, c.want)
		kit.Equal(t, c.rule+": name", skill.Name, "pdf")
	}
}
