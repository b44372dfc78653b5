package launch

import (
	"os/exec"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheRecallToolIsAttachedBeforeTheUsersArguments(t *testing.T) {
	t.Parallel()
	const claude = `claude|--mcp-config={"mcpServers":{"compactd":` +
		`{"alwaysLoad":true,"type":"http","url":"http://gateway.test/mcp"}}}` +
		`|--allowedTools=mcp__compactd__compactd_recall`
	const codex = `codex|-c|mcp_servers.compactd={url="http://gateway.test/mcp",` +
		`required=true,omit_tools_from=["deferred"],default_tools_approval_mode="approve"}`
	for words, want := range map[string]string{
		"claude":                           claude,
		"claude|fix the tests":             claude + "|fix the tests",
		"claude|-p|hello":                  claude + "|-p|hello",
		"claude|--resume":                  claude + "|--resume",
		"claude|--mcp-config|mine.json":    claude + "|--mcp-config|mine.json",
		"claude|--allowedTools|Bash|Skill": claude + "|--allowedTools|Bash|Skill",
		"claude|mcp|list":                  "claude|mcp|list",
		"claude|daemon|status":             "claude|daemon|status",
		"claude|setup-token":               "claude|setup-token",
		"codex":                            codex,
		"codex|exec|resume|--last":         codex + "|exec|resume|--last",
		"opencode|run":                     "opencode|run",
		"gemini|-p|claude":                 "gemini|-p|claude",
	} {
		agent := &Agent{}
		agent.split(strings.Split(words, "|"))
		child, err := agent.Command(gatewayURL, gatewayURL+"/mcp", "")
		Must(t, err)
		Equal(t, words, strings.Join(child.Args, "|"), want)
	}
}

func TestOpenCodeKeepsTheUsersSettingsBesideTheRecallTool(t *testing.T) {
	const variable = "OPENCODE_CONFIG_CONTENT"
	const server = `"compactd":{"type":"remote","url":"http://gateway.test/mcp"}`
	const allowed = `"compactd_compactd_recall":"allow"`
	const added = `"permission":{` + allowed + `},"mcp":{` + server + `}`
	// An empty want leaves the variable as it is.
	for name, c := range map[string]struct{ users, want string }{
		"none":            {"", `{` + added + `}`},
		"blank":           {" \n", `{` + added + `}`},
		"another setting": {`{"share":"disabled"}`, `{"share":"disabled",` + added + `}`},
		"another server": {
			`{"mcp":{"mine":{}}}`, `{"mcp":{"mine":{},` + server + `},"permission":{` + allowed + `}}`,
		},
		"an earlier gateway's": {
			`{"mcp":{"compactd":{"url":"gone"}}}`, `{"mcp":{` + server + `},"permission":{` + allowed + `}}`,
		},
		"rules": {
			`{"permission":{"*":"ask"}}`, `{"permission":{"*":"ask",` + allowed + `},"mcp":{` + server + `}}`,
		},
		"one rule for all": {
			`{"permission":"ask"}`, `{"permission":{"*":"ask",` + allowed + `},"mcp":{` + server + `}}`,
		},
		"a rule for this tool": {
			`{"permission":{"compactd_compactd_recall":"deny"}}`,
			`{"permission":{"compactd_compactd_recall":"deny"},"mcp":{` + server + `}}`,
		},
		"a comment": {"{// mine\n}", ""},
		"no object": {"[]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			agent := &Agent{Name: "opencode", environment: []string{variable + "=" + c.users}}
			child := &exec.Cmd{Args: []string{"opencode"}}
			agent.attachRecall(child, gatewayURL+"/mcp")
			Equal(t, "the settings", strings.TrimPrefix(strings.Join(child.Env, "\n"), variable+"="), c.want)
		})
	}
}
