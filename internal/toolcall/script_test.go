package toolcall

import (
	"strings"
	"testing"

	kit "github.com/compactd/compactd/internal/testkit"
)

func TestAScriptIsReadAsJavaScript(t *testing.T) {
	t.Parallel()
	const push = `await tools.exec_command({cmd: "git push"})`
	for _, c := range []struct {
		rule, source string
		pushes       bool
	}{
		{"an escaped slash starts no comment", `const parts = url.split(/:\/\//); ` + push, true},
		{"nor do slashes in a class", `const name = path.replace(/[//]/, ""); ` + push, true},
		{"nor does an address in a string", `const url = "https://example.test"; ` + push, true},
		{"a quote in a pattern opens no string", `const q = /"/; ` + push, true},
		{"a division opens no pattern", `const half = n / 2; ` + push + `; const third = n / 3`, true},
		{"a call in a template", "text(`pushed: ${" + push + "}`)", true},
		{"a call in another's arguments", `tools.get_page({note: ` + push + `})`, true},
		{"a call whose result is taken apart", `const {output} = ` + push, true},
		{"a call in a sum", `let log = ""; log += (` + push + `).output`, true},
		{"a call that is returned", `return ` + push, true},
		{"a tool named by a string", `tools["exec_command"]({cmd: "git push"})`, true},
		{"a line comment", "tools.get_page(); // " + push, false},
		{"a block comment", "/* " + push + " */ tools.get_page()", false},
		{"a string", "tools.get_page(); text('" + push + "')", false},
		{"another object's method", `tools.get_page(); mine.exec_command({cmd: "git push"})`, false},
	} {
		kit.Equal(t, c.rule, describe("exec", c.source).Effect == Act, c.pushes)
	}
}

func TestOnlyLiteralArgumentsAreKnown(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, before, args, want string
		computed                 bool
	}{
		{"no arguments", "", "", `{}`, false},
		{"any quoting of names", "", `{a: 1, 'b': true, "c": null}`, `{"a":1,"b":true,"c":null}`, false},
		{"escapes", "", `{a: 'x\ty\u00e9'}`, `{"a":"x\tyé"}`, false},
		{"a raw string", "", "{a: String.raw`\\d+`}", `{"a":"\\d+"}`, false},
		{"a number in a template", "const n = 5", "{a: `top ${n}`}", `{"a":"top 5"}`, false},
		{"a constant made of constants", `const a = "x", b = (a + "y")`, `{b}`, `{"b":"xy"}`, false},
		{"a constant object", `const args = {a: [1, 2]}`, `args`, `{"a":[1,2]}`, false},
		{"an inner constant is another one", `const a = "x"; { const a = "y" }`, `{a}`, `{"a":"x"}`, false},
		{"a variable may have changed", `let a = "x"; [a] = next()`, `{a}`, `{}`, true},
		{"so may a list that was used", `const a = ["x"]; a.push("y")`, `{a}`, `{}`, true},
		{"a default may not apply", `const {a = "x"} = options`, `{a}`, `{}`, true},
		{"the literal part is kept", "", `{a: next(), b: 2}`, `{"b":2}`, true},
		{"a spread object", "", `{...rest, b: 2}`, `{"b":2}`, true},
		{"a spread list", `const rest = [1]`, `{a: [...rest, 2]}`, `{"a":[2]}`, true},
		{"a computed name", "", `{[key]: 1}`, `{}`, true},
		{"arithmetic is not done", "", `{a: 1 + 2}`, `{}`, true},
		{"an unknown tag", "", "{a: sql`x`}", `{}`, true},
		{"a pattern", "", `{a: /x/}`, `{}`, true},
	} {
		call := callsIn(c.before + "\ntools.send(" + c.args + ")")[0]
		kit.Equal(t, c.rule, string(call.Args), c.want)
		kit.Equal(t, c.rule+": computed", call.Computed, c.computed)
	}
}

func TestAScriptThatMayCallAnythingMayAct(t *testing.T) {
	t.Parallel()
	for rule, source := range map[string]string{
		"a computed tool":           `tools[name]({path: "a.go"})`,
		"a computed command":        `tools.shell({cmd: next()})`,
		"a computed patch":          `tools.apply_patch(next())`,
		"tools that are passed on":  `tools.get_page(); run(tools)`,
		"a tool under another name": `const {shell} = tools; shell({cmd: "ls"})`,
		"a parameter's default":     `function run(cmd = "ls") { tools.shell({cmd}) }; run("git push")`,
		"a variable set later":      `let cmd = "ls"; const run = () => tools.shell({cmd}); cmd = "git push"; run()`,
		"no call at all":            `text(1 + 1)`,
	} {
		kit.Equal(t, rule, describe("exec", source).Effect, Unknown)
	}
}

func TestWhichCallsAScriptMaySkip(t *testing.T) {
	t.Parallel()
	// In each source, § stands for a call that writes a file.
	for source, want := range map[string]bool{
		"§":                                 false,
		"await Promise.all([§])":            false,
		"if (a) text(1); §":                 false,
		"§ || text(1)":                      false,
		"const f = () => { return 1 }; §":   false,
		"if (a) §":                          true,
		"a ? § : 0":                         true,
		"a && §":                            true,
		"a || §":                            true,
		"a ?? §":                            true,
		"for (const a of list) §":           true,
		"while (a) §":                       true,
		"try { risky(); § } catch {}":       true,
		"function later() { § }":            true,
		"if (a) return; §":                  true,
		"if (a) throw new Error('stop'); §": true,
		"if (a) exit(); §":                  true,
	} {
		use := describe("exec", strings.Replace(source, "§", `tools.write_file({path: "a.go"})`, 1))
		kit.Equal(t, source, use.Nested[0].Conditional, want)
		kit.Equal(t, source+": is known to write", use.Written != nil, !want)
	}
}

func TestOnlyTheFirstCallOfAnyKindLeads(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]bool{
		`const n = 1; text(await tools.update_plan({}))`: true,
		`JSON.parse(saved); tools.update_plan({})`:       false,
		`tools.get_page(); tools.update_plan({})`:        false,
	} {
		calls := callsIn(source)
		kit.Equal(t, source, calls[len(calls)-1].Leading, want)
	}
}

func TestAScriptIsAsWeightyAsItsWeightiestCall(t *testing.T) {
	t.Parallel()
	const (
		plan  = `tools.update_plan({plan: []});`
		read  = `tools.shell({cmd: "cat a.go"});`
		write = `tools.write_file({path: "b.go"});`
		build = `tools.shell({cmd: "make"});`
		push  = `tools.shell({cmd: "git push"});`
		ask   = `tools.request_user_input({});`
	)
	for _, c := range []struct {
		rule, source string
		effect       Effect
		label        string
	}{
		{"a plan alone", plan, Plan, "exec update_plan plan=[]"},
		{"a plan is not named beside other calls", plan + read, Read, "exec cat a.go"},
		{"a write outweighs a read", read + write, Write, "exec cat a.go; write_file b.go"},
		{"a command outweighs a write", write + build, Run, "exec write_file b.go; make"},
		{"a write that may be skipped is no sure one", "if (a) " + write, Run, "exec write_file b.go"},
		{"an action is named first", build + push, Act, "exec git push; make"},
		{"a question alone returns the user's words", ask, Ask, "exec request_user_input"},
		{"beside another call it does not", ask + read, Unknown, "exec request_user_input; cat a.go"},
		{"the script may be an argument", kit.JSON(kit.Object("input", build)), Run, "exec make"},
	} {
		use := describe("exec", c.source)
		kit.Equal(t, c.rule, use.Effect, c.effect)
		kit.Equal(t, c.rule+": label", use.Label("exec"), c.label)
	}
}

func TestConstantsThatDoubleEachOtherAreGivenUp(t *testing.T) {
	t.Parallel()
	source := `const v = "xx";`
	name := "v"
	for range 40 {
		source += "const " + name + "v = " + name + " + " + name + ";"
		name += "v"
	}
	kit.Equal(t, "effect", describe("exec", source+"tools.shell({cmd: "+name+"})").Effect, Unknown)
}

func TestAScriptMayRunToItsEndAlthoughACommandFailed(t *testing.T) {
	t.Parallel()
	script := describe("exec", `text(await tools.exec_command({cmd: "make"}))`)
	for result, want := range map[string]bool{
		"Script completed\nOutput:\n" + `{"exit_code":2,"output":"no"}`: true,
		"Script failed\nOutput:\n":                                      false,
		"Script running with cell ID 3\n":                               false,
		"built":                                                         true,
		"aborted by user":                                               false,
	} {
		kit.Equal(t, result, RanToEnd(result, Judge(script, Result{Text: result})), want)
	}
}

func TestAScriptHidesAFailureIfItsCommandDoes(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]Ending{"make": Exited, "make | tail": Returned} {
		script := describe("exec", `text(await tools.shell({cmd: "`+command+`"}))`)
		kit.Equal(t, command, Judge(script, Result{Text: `{"exit_code":0,"output":""}`}).Ending, want)
	}
}

func TestAReturnFromACallbackDoesNotEndTheScript(t *testing.T) {
	t.Parallel()
	calls := callsIn("['pdf'].map(n => { return tools.shell({cmd: `cat ${n}/SKILL.md`}) }); tools.update_plan({})")
	kit.Equal(t, "conditional", calls[1].Conditional, false)
}
