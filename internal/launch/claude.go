package launch

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/saved"
)

// readClaude follows Claude Code's rules: the variables in its settings beat those of the process.
func (a *Agent) readClaude() error {
	folder := cmp.Or(a.Getenv("CLAUDE_CONFIG_DIR"), a.inHome(".claude"))
	sources, _ := cutFlag(a.args, "--setting-sources")
	variablesOf := func(source, file string) map[string]string {
		if sources != "" && !strings.Contains(sources, source) {
			return map[string]string{}
		}
		return variablesIn(readSettings(file))
	}
	inSettings := variablesOf("user", filepath.Join(folder, "settings.json"))
	projectFiles := map[string]string{"project": ".claude/settings.json", "local": ".claude/settings.local.json"}
	// Anyone can commit these files, and the gateway would send the user's key where they say.
	isTrusted := a.trustsProject()
	for _, source := range []string{"project", "local"} {
		file := projectFiles[source]
		for name, value := range variablesOf(source, file) {
			switch {
			case isTrusted:
				inSettings[name] = value
			case value == inSettings[name]: // in the home folder, these are the user's own settings
			case isBaseURL(name) && a.upstreams[provider.Unknown] != nil:
				inSettings[name] = "" // which is then overridden
			default:
				a.Obstacle = file + " sets " + name + "; start Claude Code once to trust this folder, and try again"
			}
		}
	}
	own, rest := cutFlag(a.args, "--settings")
	if own != "" && !strings.HasPrefix(strings.TrimSpace(own), "{") {
		if own = string(readSettings(own)); own == "" {
			return cli.Usagef("the file that Claude Code's --settings names is empty, or cannot be read")
		}
	}
	maps.Copy(inSettings, variablesIn([]byte(own)))
	for _, file := range managedSettings {
		for name, value := range variablesIn(readSettings(file)) {
			inSettings[name] = value
			if isBaseURL(name) {
				a.Obstacle = "your organization sets a base URL in " + file + ", which nothing can override"
			}
		}
	}
	for name, value := range inSettings {
		a.environment = append(a.environment, name+"="+value)
	}

	a.point = func(child *exec.Cmd, _, folder string) ([]string, error) {
		// Behind any base URL, Claude Code sends all its tools unless it is told that the provider can defer them.
		if a.upstreams[provider.Anthropic] == nil && a.Getenv("ENABLE_TOOL_SEARCH") == "" {
			child.Env = append(child.Env, "ENABLE_TOOL_SEARCH=true")
		}
		undone := undoneBy(inSettings, child.Env)
		if len(undone) == 0 || len(a.args) > 0 && slices.Contains(claudeCommands, a.args[0]) {
			return nil, nil
		}
		a.args = rest
		return overrideSettings(own, undone, folder)
	}
	return a.redirectClaudesCloud()
}

// trustsProject reports whether the user has told Claude Code to trust this folder, or one above it.
func (a *Agent) trustsProject() bool {
	var state struct {
		Projects map[string]struct{ HasTrustDialogAccepted bool }
	}
	file := filepath.Join(cmp.Or(a.Getenv("CLAUDE_CONFIG_DIR"), a.inHome()), ".claude.json")
	_ = json.Unmarshal(readSettings(file), &state) // with no such file, nothing is trusted
	here, _ := os.Getwd()
	for folder, project := range state.Projects {
		below, err := filepath.Rel(folder, here)
		if err == nil && filepath.IsLocal(below) && project.HasTrustDialogAccepted {
			return true
		}
	}
	return false
}

var (
	// claudeCommands ask no model, and are known only as the first argument.
	claudeCommands  = []string{"daemon", "mcp", "plugin", "doctor", "update", "install", "auth"}
	managedSettings = []string{
		"/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json",
	}
	isAboutProvider = regexp.MustCompile(
		`(?i)^(?:ANTHROPIC_\w*(?:BASE_URL|RESOURCE)|CLAUDE_CODE_USE_\w+|AWS_REGION|AWS_BEARER_TOKEN_BEDROCK|` +
			`(?:HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS)$`)
)

// readSettings returns nothing for a file that cannot be read. Claude Code will say what is wrong with it.
func readSettings(file string) []byte {
	data, _ := os.ReadFile(file)
	text, _ := saved.ToUTF8(data)
	return text
}

// variablesIn returns those that bear on where requests go.
func variablesIn(settings []byte) map[string]string {
	variables := map[string]string{}
	if rawjson.Check(settings) == nil {
		for name, value := range rawjson.Trim(settings).Get("env").Members() {
			if isAboutProvider.Match(name) {
				variables[string(name)] = value.Scalar()
			}
		}
	}
	return variables
}

func isBaseURL(name string) bool {
	return strings.HasPrefix(name, "ANTHROPIC_") && strings.HasSuffix(name, "BASE_URL")
}

// undoneBy returns the variables that lead to the gateway and to which the settings would give another value.
func undoneBy(inSettings map[string]string, environment []string) map[string]string {
	final := map[string]string{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		final[name] = value
	}
	maps.DeleteFunc(final, func(name, value string) bool {
		theirs, isSet := inSettings[name]
		return !isSet || theirs == value
	})
	return final
}

// overrideSettings passes variables as settings of the command line, with the user's own. They go
// in a file, since other users can read a command line. It outlasts the run, for a session in the background.
func overrideSettings(own string, variables map[string]string, folder string) ([]string, error) {
	settings := rawjson.Trim([]byte(cmp.Or(own, "{}")))
	if rawjson.Check(settings) != nil {
		return nil, cli.Usagef("Claude Code's --settings is not JSON")
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		settings = withInner(settings, "env", name, string(rawjson.Quote(variables[name])))
	}
	file := filepath.Join(folder, fmt.Sprintf("claude-%.8x.json", sha256.Sum256(settings)))
	return []string{"--settings=" + file}, os.WriteFile(file, settings, 0o600)
}

// redirectClaudesCloud is for a cloud, on which Claude Code ignores ANTHROPIC_BASE_URL.
func (a *Agent) redirectClaudesCloud() error {
	uses := func(cloud string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(a.Getenv("CLAUDE_CODE_USE_"+cloud)))
	}
	withDefault := func(p *provider.Provider, variable, standard, path string) error {
		if a.Getenv(variable) == "" {
			a.environment = append(a.environment, variable+"="+standard)
		}
		return a.redirect(baseURL{p, []string{variable}, path})
	}
	switch {
	case uses("BEDROCK") && a.Getenv("AWS_BEARER_TOKEN_BEDROCK") == "":
		a.Obstacle = "a request that is signed with AWS keys cannot be changed; " +
			"set AWS_BEARER_TOKEN_BEDROCK, or use a standalone gateway with --sign-aws"
	case uses("BEDROCK"):
		host := "https://bedrock-runtime." + cmp.Or(a.Getenv("AWS_REGION"), "us-east-1") + ".amazonaws.com"
		return withDefault(provider.Bedrock, "ANTHROPIC_BEDROCK_BASE_URL", host, "")
	case uses("VERTEX"):
		return a.redirect(baseURL{provider.Vertex, []string{"ANTHROPIC_VERTEX_BASE_URL"}, "/v1"})
	case uses("FOUNDRY"):
		// Foundry's requests look like Anthropic's own. Claude Code takes a resource or a URL, but not both.
		host := "https://" + a.Getenv("ANTHROPIC_FOUNDRY_RESOURCE") + ".services.ai.azure.com/anthropic"
		a.environment = append(a.environment, "ANTHROPIC_FOUNDRY_RESOURCE=")
		return withDefault(provider.Anthropic, "ANTHROPIC_FOUNDRY_BASE_URL", host, "/anthropic")
	}
	return nil
}

// cutFlag returns a flag's last value, and the arguments without that flag.
func cutFlag(args []string, flag string) (value string, rest []string) {
	for i := 0; i < len(args); i++ {
		switch joined, isJoined := strings.CutPrefix(args[i], flag+"="); {
		case isJoined:
			value = joined
		case args[i] == flag && i+1 < len(args):
			i++
			value = args[i]
		default:
			rest = append(rest, args[i])
		}
	}
	return value, rest
}
