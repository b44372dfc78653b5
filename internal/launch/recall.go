package launch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
)

// commandWord may be one of Claude Code's commands. It knows some only as its first argument: after a
// flag, it sends "daemon status" to the model. A prompt of one such word searches through the shell.
var commandWord = regexp.MustCompile(`^[a-z][a-z-]*$`)

// attachRecall gives an agent the gateway's recall tool for this one run, approved beforehand.
// An agent that takes no MCP server without an edit to its settings searches through its shell.
func (a *Agent) attachRecall(child *exec.Cmd, address string) (flags []string) {
	type object = map[string]any
	switch a.Name {
	case "claude":
		if len(a.args) > 0 && commandWord.MatchString(a.args[0]) {
			return nil
		}
		server := object{"type": "http", "url": address, "alwaysLoad": true}
		// Both flags take any number of values. With "=", the words after them are not taken for more.
		flags = []string{
			"--mcp-config=" + encode(object{"mcpServers": object{"compactd": server}}),
			"--allowedTools=mcp__compactd__" + agents.RecallTool,
		}
	case "codex":
		const settings = `required=true,omit_tools_from=["deferred"],default_tools_approval_mode="approve"`
		flags = []string{"-c", fmt.Sprintf("mcp_servers.compactd={url=%q,%s}", address, settings)}
	case "opencode":
		const variable = "OPENCODE_CONFIG_CONTENT"
		if settings, ok := openCodeSettings(a.Getenv(variable), address); ok {
			child.Env = append(child.Env, variable+"="+string(settings))
		}
	}
	return flags
}

// openCodeSettings adds the tool to the user's settings. It reports false if they are not
// plain JSON: they may have comments, which only OpenCode can read.
func openCodeSettings(users, address string) (rawjson.Value, bool) {
	settings := rawjson.Trim([]byte(cmp.Or(strings.TrimSpace(users), "{}")))
	if rawjson.Check(settings) != nil || !settings.IsObject() {
		return nil, false
	}
	if forAll := settings.Get("permission"); forAll.IsString() {
		settings = settings.With("permission", rawjson.Value("{}").With("*", forAll))
	}
	// The last rule that matches a tool decides.
	const tool = "compactd_" + agents.RecallTool
	if !settings.Get("permission").Get(tool).IsString() {
		settings = withInner(settings, "permission", tool, `"allow"`)
	}
	return withInner(settings, "mcp", "compactd", encode(map[string]any{"type": "remote", "url": address})), true
}

// withInner sets a member of a member.
func withInner(settings rawjson.Value, outer, name, value string) rawjson.Value {
	members := settings.Get(outer)
	if !members.IsObject() {
		members = rawjson.Value("{}")
	}
	return settings.With(outer, members.With(name, rawjson.Value(value)))
}

func encode(settings map[string]any) string {
	text, _ := json.Marshal(settings) // strings and booleans always encode
	return string(text)
}
