// Package launch finds out where an agent would send its requests, and starts it with a gateway in between.
// It edits no configuration file. A base URL that the user has set becomes the gateway's
// upstream, unless a flag names one: the key beside it may be meant for no one else.
package launch

import (
	"bytes"
	"cmp"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway/provider"
)

// Agent is a command line, with what has been found out about it.
type Agent struct {
	// Name is that of a known agent, or else the program's.
	Name string
	// Obstacle says why the agent's requests may not pass through the gateway, or is "".
	Obstacle string

	// launcher runs the agent, and ends with its name. Args are the agent's own.
	launcher, args []string
	// hasAssignments is whether the command set variables, which have been taken out of the launcher.
	hasAssignments bool
	// environment holds the process's variables, and what the command and the agent's settings add.
	environment []string
	// envFiles are those from which the agent may load further variables.
	envFiles  []string
	upstreams provider.Upstreams
	// paths holds, for each variable to set, what follows the gateway's URL in it.
	paths map[string]string
	// point adds what an agent needs beyond variables. It may be nil.
	point func(child *exec.Cmd, gatewayURL, folder string) (flags []string, err error)
}

// baseURL is a setting with which a provider's clients are pointed elsewhere.
type baseURL struct {
	provider  *provider.Provider
	variables []string
	// path is what those clients expect at the end of its value.
	path string
}

// Find reads an agent's set-up, and adds the upstreams that it names.
func Find(words []string, upstreams provider.Upstreams) (*Agent, error) {
	a := &Agent{environment: os.Environ(), upstreams: upstreams, paths: map[string]string{}}
	a.split(words)
	// LangChain prefers the second variable.
	openAI := baseURL{provider.OpenAI, []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, "/v1"}
	anthropic := baseURL{provider.Anthropic, []string{"ANTHROPIC_BASE_URL"}, ""}
	bases := []*baseURL{&openAI, &anthropic, {provider.Gemini, []string{"GOOGLE_GEMINI_BASE_URL"}, ""}}
	var err error
	switch a.Name {
	case "claude":
		err = a.readClaude()
	case "codex":
		bases = bases[1:]
		err = a.readCodex(openAI)
	case "gemini":
		a.envFiles = append(hereAndAbove(".gemini/.env", ".env"), a.inHome(".gemini", ".env"), a.inHome(".env"))
		bases = append(bases,
			&baseURL{provider.CodeAssist, []string{"CODE_ASSIST_ENDPOINT"}, ""},
			&baseURL{provider.Vertex, []string{"GOOGLE_VERTEX_BASE_URL"}, ""})
	case "opencode":
		anthropic.path = "/v1" // unlike Anthropic's own SDK, its client does not add this
		a.readOpenCode()
	case "pi":
		a.Obstacle = "pi takes its base URL only from models.json; see the manual"
	default:
		named, _ := cutFlag(a.args, "--env-file")
		a.envFiles = append(hereAndAbove(".env", ".env.local"), named)
		a.lookForWrappedAgent()
	}
	for _, base := range bases {
		err = cmp.Or(err, a.redirect(*base))
	}
	return a, err
}

// Getenv returns a variable as the agent will have it without the gateway.
func (a *Agent) Getenv(name string) string {
	for _, variable := range slices.Backward(a.environment) {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// redirect points a base URL's variables at the gateway.
func (a *Agent) redirect(base baseURL) error {
	var earlier, name string
	for _, variable := range base.variables {
		if file := a.envFileThatSets(variable); file != "" && !a.hasUpstream(base.provider) {
			// The gateway's value would hide that one, and the key beside it would go to the vendor.
			a.Obstacle = file + " sets " + variable + "; export that variable too, or name it with --upstream"
			return nil
		}
		switch value := a.Getenv(variable); {
		case value == "", a.upstreams[base.provider] != nil:
		case earlier != "" && value != earlier:
			// Libraries differ in which they prefer, and a wrong guess would send a key to the wrong host.
			both := strings.Join(base.variables, " and ")
			return cli.Usagef("%s differ; unset the one that the agent does not use", both)
		default:
			earlier, name = value, variable
		}
	}
	path, err := a.takeOver(base, name, earlier)
	for _, variable := range base.variables {
		a.paths[variable] = path
	}
	return err
}

// hereAndAbove returns the names in the working folder and in each folder above it, where dotenv libraries look.
func hereAndAbove(names ...string) (files []string) {
	folder, _ := os.Getwd()
	for below := ""; folder != below; below, folder = folder, filepath.Dir(folder) {
		for _, name := range names {
			files = append(files, filepath.Join(folder, name))
		}
	}
	return files
}

// envFileThatSets returns the file from which a program may load a variable that it does not inherit, or "".
func (a *Agent) envFileThatSets(variable string) string {
	if a.Getenv(variable) != "" {
		return ""
	}
	sets := regexp.MustCompile(`(?m)^[ \t]*(?:export +)?` + variable + ` *= *\S`)
	for _, file := range a.envFiles {
		if sets.Match(readSettings(file)) {
			return file
		}
	}
	return ""
}

func (a *Agent) hasUpstream(p *provider.Provider) bool {
	return a.upstreams[p] != nil || a.upstreams[provider.Unknown] != nil
}

// takeOver makes the value of a setting an upstream, and returns the path that the setting must have at the gateway.
func (a *Agent) takeOver(base baseURL, setting, value string) (path string, err error) {
	if value == "" || a.hasUpstream(base.provider) {
		return base.path, nil
	}
	earlier, err := provider.ParseUpstream(value)
	if err != nil {
		return "", cli.Usagef("%s %w", setting, err)
	}
	a.upstreams[base.provider] = &url.URL{Scheme: earlier.Scheme, Host: earlier.Host, RawQuery: earlier.RawQuery}
	if cloud := provider.At(earlier); cloud != nil {
		a.upstreams[cloud] = a.upstreams[base.provider]
	}
	return earlier.EscapedPath(), nil
}

// Command returns the agent, pointed at a gateway. MCP is the address of the recall
// tool, or "". The folder is for files that the agent is given, and only the user can read it.
func (a *Agent) Command(gatewayURL, mcp, folder string) (*exec.Cmd, error) {
	child := exec.Command(a.launcher[0], a.launcher[1:]...)
	isSummarizersKey := func(variable string) bool { return strings.HasPrefix(variable, cli.LLMKeyVariable+"=") }
	child.Env = append(slices.DeleteFunc(slices.Clone(a.environment), isSummarizersKey), a.noProxyForLoopback()...)
	for _, variable := range slices.Sorted(maps.Keys(a.paths)) {
		child.Env = append(child.Env, variable+"="+gatewayURL+a.paths[variable])
	}
	if mcp != "" {
		child.Args = append(child.Args, a.attachRecall(child, mcp)...)
	}
	if a.point != nil {
		flags, err := a.point(child, gatewayURL, folder)
		if err != nil {
			return nil, err
		}
		child.Args = append(child.Args, flags...)
	}
	child.Args = append(child.Args, a.args...)
	return child, nil
}

// noProxyForLoopback keeps an agent from sending its requests, with their key, to a company's HTTP_PROXY.
// Libraries differ in which spelling they prefer, so a spelling that is not set takes the other's hosts.
func (a *Agent) noProxyForLoopback() (variables []string) {
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		hosts := cmp.Or(a.Getenv(name), a.Getenv("NO_PROXY"), a.Getenv("no_proxy"))
		if hosts != "*" { // which means every host only if it stands alone
			hosts = strings.TrimPrefix(hosts+",127.0.0.1,localhost", ",")
		}
		variables = append(variables, name+"="+hosts)
	}
	return variables
}

// Resume returns the words that take up the agent's last session, or nil if they are not known.
func (a *Agent) Resume() []string {
	flags := map[string][]string{
		"claude": {"--continue"}, "codex": {"resume", "--last"}, "gemini": {"--resume"}, "opencode": {"--continue"},
	}[a.Name]
	if flags == nil {
		return nil
	}
	words := slices.Concat(a.launcher, flags)
	if a.hasAssignments {
		// They may say where the sessions are kept. They may also be keys, so they are not repeated.
		words = slices.Insert(words, slices.IndexFunc(words, isEnv)+1, "[the same variables]")
	}
	return words
}

// inHome returns a path in the agent's home folder, which its command may have set.
func (a *Agent) inHome(path ...string) string {
	home, _ := os.UserHomeDir() // with no home, there are no settings to find
	if runtime.GOOS != "windows" {
		home = cmp.Or(a.Getenv("HOME"), home)
	}
	return filepath.Join(append([]string{home}, path...)...)
}

func (a *Agent) readOpenCode() {
	folder := cmp.Or(a.Getenv("XDG_CONFIG_HOME"), a.inHome(".config"))
	names := []string{"opencode.json", "opencode.jsonc"}
	files := append(hereAndAbove(names...), a.Getenv("OPENCODE_CONFIG"))
	for _, name := range names {
		files = append(files, filepath.Join(folder, "opencode", name))
	}
	for _, file := range files {
		if bytes.Contains(readSettings(file), []byte(`"baseURL"`)) {
			a.Obstacle = "a provider that has a baseURL in " + file + " needs a standalone gateway; see the manual"
		}
	}
}
