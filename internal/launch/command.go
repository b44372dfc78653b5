package launch

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// packages are the names under which npx and its like know the agents.
var packages = map[string]string{
	"@anthropic-ai/claude-code": "claude", "@openai/codex": "codex", "@google/gemini-cli": "gemini",
	"opencode-ai": "opencode",
}

var (
	assignment = regexp.MustCompile(`^\w+=`)
	version    = regexp.MustCompile(`(.)@[^/]*$`)
	executable = regexp.MustCompile(`(?i)\.(?:exe|cmd|bat)$`)
	// amount is nice's priority, or timeout's duration.
	amount  = regexp.MustCompile(`^[\d.]+[smhd]?$`)
	runners = []string{
		"npx", "bunx", "pnpx", "pnpm", "yarn", "dlx", "npm", "exec",
		"env", "nohup", "nice", "time", "timeout", "caffeinate",
	}
	clearsVariables = regexp.MustCompile(`^(?:-$|-[iu]|--ignore-environment|--unset)`)
)

func nameOf(word string) string {
	name := executable.ReplaceAllString(filepath.Base(word), "")
	return cmp.Or(packages[version.ReplaceAllString(word, "$1")], version.ReplaceAllString(name, "$1"))
}

func isEnv(word string) bool { return nameOf(word) == "env" }

// split looks for the agent behind "env X=1", npx and their like.
func (a *Agent) split(words []string) {
	for len(words) > 1 && a.takeLauncherWord(words[0]) {
		words = words[1:]
	}
	a.Name = nameOf(words[0])
	a.launcher = append(a.launcher, words[0])
	a.args = words[1:]
	if nameOf(a.launcher[0]) == "npm" && !slices.Contains(a.launcher, "--") && slices.Contains(a.launcher, "exec") {
		// npm takes every flag before "--" for its own, also those that the gateway adds.
		a.launcher = append(a.launcher, "--")
		if end := slices.Index(a.args, "--"); end >= 0 {
			a.args = slices.Concat(a.args[:end], a.args[end+1:])
		}
	}
}

// lookForWrappedAgent is for a program that is not known, such as a shell or a password manager. If that runs
// an agent, the agent's settings have not been read, and the arguments that it needs cannot be added.
func (a *Agent) lookForWrappedAgent() {
	for _, word := range strings.Fields(strings.Join(a.args, " ")) {
		for _, agent := range packages {
			if nameOf(word) == agent {
				a.Obstacle = "if " + a.Name + " starts " + agent + ", have it start gateway run in its place"
			}
		}
	}
}

// takeLauncherWord reports false for the word that names the agent.
func (a *Agent) takeLauncherWord(word string) bool {
	previous := ""
	if len(a.launcher) > 0 {
		previous = a.launcher[len(a.launcher)-1]
	}
	isInEnv := slices.ContainsFunc(a.launcher, isEnv)
	switch {
	case isEnv(previous) && assignment.MatchString(word):
		// The variable joins the environment, or it would undo the gateway's.
		a.environment = append(a.environment, word)
		a.hasAssignments = true
		return true
	case isInEnv && (assignment.MatchString(word) || clearsVariables.MatchString(word)):
		a.Obstacle = "the command may clear or replace the gateway's base URL; set variables before gateway run"
	case slices.Contains(runners, nameOf(word)), strings.HasPrefix(word, "-"), amount.MatchString(word):
	case previous == "-u", previous == "--package", previous == "-p" && slices.Contains(a.launcher, "npx"):
	default:
		return false
	}
	a.launcher = append(a.launcher, word)
	return true
}
