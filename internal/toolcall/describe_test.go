package toolcall

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
	kit "github.com/compactd/compactd/internal/testkit"
)

func describe(tool, args string) Use { return Describe(tool, rawjson.Value(args)) }

func commandArgs(line string) string { return `{"command":` + string(rawjson.Quote(line)) + `}` }

func shell(line string) Use { return describe("bash", commandArgs(line)) }

func TestAToolIsKnownByItsNameAndArguments(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool, args string
		effect     Effect
		paths      string
	}{
		{"Read", `{"file_path":"a.go"}`, Read, "a.go"},
		{"edit_file", `{"path":"a.go"}`, Write, "a.go"},
		{"delete_file", `{"path":"a.go"}`, Write, "a.go"},
		{"upload_file", `{"path":"a.go"}`, Act, ""},
		{"apply_patch", `{"input":"*** Update File: a.go\n*** Move to: b.go\n"}`, Write, "a.go b.go"},
		{"apply_patch", `{"type":"update_file","path":"a.go","diff":"-a"}`, Write, "a.go"},
		{"WebSearch", `{"query":"go"}`, Lookup, ""},
		{"send_email", `{"to":"x"}`, Act, ""},
		{"find_or_create_user", `{}`, Act, ""},
		{"route", `{"query":"maps"}`, Unknown, ""},
		{"computer", `{"type":"click"}`, Unknown, ""},
		{"mcp__search__create_index", `{}`, Act, ""},
		{"use_mcp_tool", `{"tool_name":"read_file","arguments":{"path":"a.go"}}`, Read, "a.go"},
		{"execute-tool", `{"tool_name":"frobnicate"}`, Unknown, ""},
		{"scheduler", `{"action":"list"}`, Lookup, ""},
		{"shell", `{"commands":["cat a.go","git push"]}`, Act, "a.go"},
		{"local_shell", `{"command":["bash","-lc","cat a.go"]}`, Read, "a.go"},
		{"local_shell", `{"command":["echo","a; git push"]}`, Lookup, ""},
		{"exec", `{"command":"cat a.go"}`, Read, "a.go"},
	} {
		use := describe(c.tool, c.args)
		kit.Equal(t, c.tool+c.args, use.Effect, c.effect)
		kit.Equal(t, c.tool+c.args+": paths", strings.Join(use.Paths, " "), c.paths)
	}
}

var commands = []struct {
	line          string
	effect        Effect
	read, changed string
}{
	{"cat a.go | wc -l", Read, "a.go", ""},
	{"sed -n '1,20p' Makefile", Read, "Makefile", ""},
	{"cd sub && head -n 5 a.go", Read, "sub/a.go", ""},
	{`echo "git push"`, Lookup, "", ""},
	{`grep -rn "a > b\|c" . 2>/dev/null`, Lookup, "", ""},
	{"gh pr view 3", Lookup, "", ""},
	{"make 2>&1 | tail -5", Run, "", ""},
	{"git commit -m 'then git push'", Run, "", ""},
	{"git push --dry-run", Run, "", ""},
	{"curl -d x http://localhost:80/a", Run, "", ""},
	{"cat 'unclosed", Run, "", ""},
	{"grep -q ok log && git -C repo push origin main", Act, "", ""},
	{"A=1 sudo -u ci timeout 5 git push", Act, "", ""},
	{"(cd a; bash -lc 'npm publish')", Act, "", ""},
	{"url=$(gh pr create --fill)", Act, "", ""},
	{"for r in a b; do git push $r; done", Act, "", ""},
	{"ls | xargs -n 1 kubectl -n prod apply -f", Act, "", ""},
	{"gh api repos/o/r/issues/3/comments -f body=hello", Act, "", ""},
	{"gh api --method=DELETE repos/o/r/labels/old", Act, "", ""},
	{"gh api -X GET search/issues -f q=open", Run, "", ""},
	{"gh api graphql -f query='query { viewer { id } }'", Run, "", ""},
	{"gh api graphql -f query='mutation { star }'", Act, "", ""},
	{"git mv a.go b.go", Run, "", "b.go"},
	{"curl -XPOST https://example.com/orders", Act, "", ""},
	{strings.Repeat("make all\n", 400) + "git push", Act, "", ""},
	{"cat > n.md <<'EOF'\ngit push\nEOF", Run, "", "n.md"},
	{"sed -i.bak -e s/a/b/ a.go b.go", Run, "", "a.go b.go"},
	{"if false; then touch a.go; fi; test -f b || touch b; touch c.go", Run, "", "c.go"},
	{"sed -i '' s/a/b/ a.go", Run, "", "a.go"},
	{"echo x | tee -a log >/dev/null", Run, "", "log"},
	{"mv a.go b.go; cp c.go d/; rm -f e.go *.o", Run, "", "b.go d/c.go"},
	{"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.go\n+x\nEOF", Write, "a.go", "a.go"},
}

func TestACommandIsReadAsAShellWould(t *testing.T) {
	t.Parallel()
	for _, c := range commands {
		use := shell(c.line)
		kit.Equal(t, c.line, use.Effect, c.effect)
		kit.Equal(t, c.line+": read", strings.Join(use.Paths, " "), c.read)
		kit.Equal(t, c.line+": changed", strings.Join(use.Written, " "), c.changed)
	}
	kit.Has(t, shell(strings.Repeat("make all\n", 400)+"git push").Label("bash"), "git push")
}

var scripts = []struct {
	source string
	effect Effect
	nested string
}{
	{`text(await tools.exec_command({cmd: 'cat a.go', n: 5,}))`, Read, `exec_command{"cmd":"cat a.go","n":5}`},
	{"const f = 'a.go'; const cmd = `cat ${f}`\nawait tools.shell({cmd})", Read, `shell{"cmd":"cat a.go"}`},
	{`tools.shell({cmd: "git " + "push"})`, Act, `shell{"cmd":"git push"}`},
	{`tools.shell({cmd: ["ls", "pwd"].join("; ")})`, Lookup, `shell{"cmd":"ls; pwd"}`},
	{`tools.update_plan({plan: [{step: 'It\'s'}]})`, Plan, `update_plan{"plan":[{"step":"It's"}]}`},
	{`Promise.all([tools.update_plan({}), tools.shell({cmd: "make"})])`, Run, `update_plan{} shell{"cmd":"make"}`},
	{"const p = `*** Add File: a\n`; tools.apply_patch(p)", Write, `apply_patch"*** Add File: a\n"`},
	{"// tools.a()\ntext('tools.b()'); tools.get_c()", Lookup, `get_c{}`},
	{"for (const f of fs) tools.shell({cmd: `cat ${f}`, n: 1})", Unknown, `shell{"n":1}`},
	{`let c = "ls"; c += "; rm a"; tools.shell({cmd: c})`, Unknown, `shell{}`},
	{`tools.shell({cmd: "ls".concat(x)})`, Unknown, `shell{}`},
	{`const u = s.replace(/\//g, "-"); tools.shell({cmd: "git push"})`, Act, `shell{"cmd":"git push"}`},
	{`const = ;`, Unknown, ``},
}

func TestAScriptIsTheCallsThatItMakes(t *testing.T) {
	t.Parallel()
	for _, c := range scripts {
		use := describe("exec", c.source)
		var nested []string
		for _, call := range use.Nested {
			nested = append(nested, call.Tool+string(call.Args))
		}
		kit.Equal(t, c.source, use.Effect, c.effect)
		kit.Equal(t, c.source+": calls", strings.Join(nested, " "), c.nested)
	}
}

func FuzzAnyCallIsDescribedAndJudged(f *testing.F) {
	for _, c := range scripts {
		f.Add(c.source, "Script completed\nOutput:\n"+`{"exit_code":1,"output":"a"}`)
	}
	for _, c := range commands {
		f.Add(c.line, `meta=None content=[TextContent(type='text', text='{"error":"a"}')] isError=True`)
	}
	f.Fuzz(func(t *testing.T, source, result string) {
		script := describe("exec", source)
		for _, call := range script.Nested {
			if call.Args != nil {
				kit.Must(t, rawjson.Check(call.Args))
			}
		}
		for _, use := range []Use{script, shell(source), {}, {Effect: Read}} {
			kit.Lacks(t, Judge(use, Result{Text: result}).String(), "\n")
		}
		Refused(result)
	})
}

func TestReadingAWholeSkillFileLoadsTheSkill(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, args, loaded, shown string }{
		{"read", `{"path":"s/pdf/SKILL.md"}`, "pdf", ""},
		{"bash", commandArgs("cat s/pdf/SKILL.md"), "pdf", ""},
		{"bash", commandArgs("sed -n 1,220p s/pdf/SKILL.md"), "pdf", ""},
		{"bash", commandArgs("cat s/pdf/SKILL.md a.go"), "", "pdf"},
		{"bash", commandArgs("cd /s/pdf && cat SKILL.md"), "pdf", ""},
		{"bash", commandArgs("cd /s && cd pdf && cat ./SKILL.md a.go"), "", "pdf"},
		{"bash", `{"command":"cat SKILL.md","workdir":"/s/pdf"}`, "pdf", ""},
		{"bash", `{"command":"cat SKILL.md a.go","cwd":"s/pdf"}`, "", "pdf"},
		{"exec", `tools.exec_command({cmd: "cat SKILL.md", workdir: "/s/pdf"})`, "pdf", ""},
		{"bash", commandArgs("head -n 400 s/pdf/SKILL.md"), "pdf", ""},
		{"bash", commandArgs("cat s/pdf/SKILL.md | head -200"), "pdf", ""},
		{"bash", commandArgs("head -3 s/pdf/SKILL.md"), "", ""},
		{"bash", commandArgs("head -c 400 s/pdf/SKILL.md"), "", ""},
		{"bash", commandArgs(`for n in pdf tax; do cat "s/${n}/SKILL.md"; done`), "", "pdf"},
		{"bash", commandArgs("for n in *; do cat s/$n/SKILL.md; done"), "", ""},
		{"exec", "const r = ['pdf', 'tax'].map(n => tools.shell({cmd: `cat ${n}/SKILL.md`}))", "", "pdf"},
		{"exec", "const a = ['pdf']; all(a.map(async (n) => tools.shell({cmd: `cat ${n}/SKILL.md`})))", "pdf", ""},
		{"exec", "for (const n of ['pdf', 'tax']) { tools.shell({cmd: `cat ${n}/SKILL.md`}) }", "", "pdf"},
		{"exec", "names.map(n => tools.shell({cmd: `cat ${n}/SKILL.md`}))", "", ""},
		{"bash", commandArgs("head s/pdf/SKILL.md"), "", ""},
		{"bash", commandArgs("cat s/pdf/SKILL.md | head"), "", ""},
		{"bash", commandArgs("cat s/pdf/SKILL.md > copy"), "", ""},
		{"write", `{"path":"s/pdf/SKILL.md"}`, "", ""},
		{"read", `{"path":"s/pdf/README.md"}`, "", ""},
		{"exec", `text(await tools.exec_command({cmd: "cat s/pdf/SKILL.md"}))`, "pdf", ""},
		{"exec", `tools.exec_command({cmd: "cat s/pdf/SKILL.md"}); tools.update_plan({})`, "", "pdf"},
	} {
		use := describe(c.tool, c.args)
		skill, loaded := SkillLoaded(c.tool, rawjson.Value(c.args), use, agents.CustomSkillTool{})
		kit.Equal(t, c.args, skill.Name, c.loaded)
		if shown := SkillsShown(c.tool, rawjson.Value(c.args), use); !loaded && shown != nil {
			skill = shown[0]
		}
		kit.Equal(t, c.args+": shown", skill.Name, c.loaded+c.shown)
		again, _ := SkillOfMarker(skill.Reload, agents.CustomSkillTool{})
		kit.Equal(t, c.args+": from its marker", again, skill)
	}
}
