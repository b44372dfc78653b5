package toolcall_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/toolcall"
)

func TestDescribeFindsTheEffectAndTheFiles(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool, args string
		effect     toolcall.Effect
		paths      string
	}{
		{"Read", `{"file_path":"a.go"}`, toolcall.Read, "a.go"},
		{"edit_file", `{"path":"a.go"}`, toolcall.Write, "a.go"},
		{"apply_patch", `{"input":"*** Update File: a.go\n"}`, toolcall.Write, "a.go"},
		{"WebSearch", `{"query":"go"}`, toolcall.Lookup, ""},
		{"bash", `{"command":"cat a.go | wc -l"}`, toolcall.Read, "a.go"},
		{"bash", `{"command":"make"}`, toolcall.Run, ""},
		{"bash", `{"command":"git push"}`, toolcall.Act, ""},
		{"send_email", `{"to":"x"}`, toolcall.Act, ""},
	} {
		use := toolcall.Describe(c.tool, rawjson.Value(c.args))
		Equal(t, c.tool+c.args, use.Effect, c.effect)
		Equal(t, c.tool+c.args+": paths", strings.Join(use.Paths, " "), c.paths)
	}
}

func TestJudgeTellsFailureFromSuccess(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text            string
		isError, failed bool
	}{
		{"built\nExit code 0", false, false},
		{"built\nExit code 2", false, true},
		{"5 passed, 0 failed in 1s", false, false},
		{"4 passed, 1 failed in 1s", false, true},
		{`{"success":false}`, false, true},
		{"flagged by the provider", true, true},
	} {
		result := toolcall.Result{Text: []byte(c.text), IsError: c.isError}
		Equal(t, c.text, toolcall.Judge(toolcall.Use{Effect: toolcall.Run}, result).Ending == toolcall.Failed, c.failed)
	}
}

func TestReadingAWholeSkillFileLoadsTheSkill(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, args, want string }{
		{"read", `{"path":"skills/pdf/SKILL.md"}`, "pdf"},
		{"bash", `{"command":"cat skills/pdf/SKILL.md"}`, "pdf"},
		{"bash", `{"command":"head skills/pdf/SKILL.md"}`, ""},
		{"write", `{"path":"skills/pdf/SKILL.md"}`, ""},
		{"read", `{"path":"skills/pdf/README.md"}`, ""},
	} {
		args := rawjson.Value(c.args)
		skill, _ := toolcall.SkillLoaded(c.tool, args, toolcall.Describe(c.tool, args), agents.CustomSkillTool{})
		Equal(t, c.tool+c.args, skill.Name, c.want)
	}
}
