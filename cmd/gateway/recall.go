package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
)

// attachRecall gives an agent the gateway's recall tool for this one run, approved beforehand.
// An agent that takes no MCP server without an edit to its settings searches through its shell.
func attachRecall(agent string, child *exec.Cmd, gatewayURL string) {
	type object = map[string]any
	address := gatewayURL + "/mcp"
	var flags []string
	switch agent {
	case "claude":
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
		settings := rawjson.Trim([]byte(cmp.Or(os.Getenv(variable), "{}")))
		if rawjson.Check(settings) != nil || !settings.IsObject() {
			return // it may have comments, which only OpenCode can read
		}
		servers := settings.Get("mcp")
		if !servers.IsObject() {
			servers = rawjson.Value("{}")
		}
		servers = servers.With("compactd", rawjson.Value(encode(object{"type": "remote", "url": address})))
		child.Env = append(child.Env, variable+"="+string(settings.With("mcp", servers)))
	}
	child.Args = slices.Insert(child.Args, 1, flags...)
}

func encode(settings map[string]any) string {
	text, _ := json.Marshal(settings) // strings and booleans always encode
	return string(text)
}
