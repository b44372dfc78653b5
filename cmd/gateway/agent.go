package main

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway/provider"
)

// baseURLs are the variables that the vendors' SDKs read, and the path that each expects in its value.
var baseURLs = []struct {
	vendor    *provider.Provider
	variables []string
	path      string
}{
	{provider.OpenAI, []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, "/v1"}, // LangChain prefers the second
	{provider.Anthropic, []string{"ANTHROPIC_BASE_URL"}, ""},
	{provider.Gemini, []string{"GOOGLE_GEMINI_BASE_URL"}, ""},
}

// agentCommand points an agent at the gateway. A base URL that the user has set already is
// added to the upstreams, unless a flag names one: the key beside it may be meant for no one else.
func agentCommand(words []string, gatewayURL string, upstreams provider.Upstreams) (*exec.Cmd, error) {
	name := agentName(words[0])
	args := words[1:]
	isSummarizersKey := func(variable string) bool { return strings.HasPrefix(variable, cli.LLMKeyVariable+"=") }
	environment := append(slices.DeleteFunc(os.Environ(), isSummarizersKey), noProxyForLoopback()...)
	for _, base := range baseURLs {
		path := base.path
		if name == "opencode" && base.vendor == provider.Anthropic {
			path = "/v1" // unlike Anthropic's own SDK, its client does not add this
		}
		variables := base.variables
		if name == "codex" {
			variables = variables[:1] // an older variable that is left over is not meant for it
		}
		if upstreams[base.vendor] == nil {
			earlier, err := earlierUpstream(variables)
			if err != nil {
				return nil, err
			}
			if earlier != nil {
				path = earlier.EscapedPath()
				upstreams[base.vendor] = &url.URL{
					Scheme:   earlier.Scheme,
					Host:     earlier.Host,
					RawQuery: earlier.RawQuery,
				}
				if cloud := provider.At(earlier); cloud != nil {
					upstreams[cloud] = upstreams[base.vendor]
				}
			}
		}
		for _, variable := range base.variables {
			environment = append(environment, variable+"="+gatewayURL+path)
		}
		if name == "codex" && base.vendor == provider.OpenAI {
			// Codex reads no such variable.
			args = slices.Concat([]string{"-c", fmt.Sprintf("openai_base_url=%q", gatewayURL+path)}, args)
		}
	}
	if name == "codex" && upstreams[provider.OpenAI] == nil && codexHasBaseURL() {
		return nil, cli.Usagef("Codex's config.toml sets openai_base_url; put that URL in OPENAI_BASE_URL too, " +
			"so that the gateway sends your key there and not to OpenAI")
	}
	// Behind any base URL, Claude Code sends all its tools unless it is told that the provider can defer them.
	if name == "claude" && upstreams[provider.Anthropic] == nil && os.Getenv("ENABLE_TOOL_SEARCH") == "" {
		environment = append(environment, "ENABLE_TOOL_SEARCH=true")
	}
	child := exec.Command(words[0], args...)
	child.Env = environment
	return child, nil
}

func agentName(program string) string {
	return strings.TrimSuffix(filepath.Base(program), filepath.Ext(program))
}

// noProxyForLoopback keeps an agent from sending its requests, with their key, to a company's HTTP_PROXY.
// Libraries differ in which spelling they prefer, so a spelling that is not set takes the other's hosts.
func noProxyForLoopback() (variables []string) {
	for _, name := range []string{"NO_PROXY", "no_proxy"} {
		hosts := cmp.Or(os.Getenv(name), os.Getenv("NO_PROXY"), os.Getenv("no_proxy"))
		if hosts != "*" { // which means every host only if it stands alone
			hosts = strings.TrimPrefix(hosts+",127.0.0.1,localhost", ",")
		}
		variables = append(variables, name+"="+hosts)
	}
	return variables
}

// earlierUpstream returns the base URL that the user has in the variables, or nil.
func earlierUpstream(variables []string) (found *url.URL, err error) {
	for _, variable := range variables {
		value := strings.TrimSpace(os.Getenv(variable))
		if value == "" {
			continue
		}
		upstream, err := parseUpstream(value)
		if err != nil {
			return nil, cli.Usagef("%s %w", variable, err)
		}
		// Libraries differ in which they prefer, and a wrong guess would send a key to the wrong host.
		if found != nil && found.String() != upstream.String() {
			return nil, cli.Usagef(
				"%s differ; unset the one that the agent does not use",
				strings.Join(variables, " and "),
			)
		}
		found = upstream
	}
	return found, nil
}

var codexBaseURL = regexp.MustCompile(`(?m)^\s*openai_base_url\s*=`)

func codexHasBaseURL() bool {
	// Without a home or a file, there is no such setting.
	home, _ := os.UserHomeDir()
	settings, _ := os.ReadFile(
		filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml"),
	)
	return codexBaseURL.Match(settings)
}
