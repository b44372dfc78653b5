package main

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway/provider"
)

// baseURLs are the variables that the vendors' SDKs read, and the path that each expects in its value.
var baseURLs = []struct {
	vendor         provider.Vendor
	variable, path string
}{
	{provider.OpenAI, "OPENAI_BASE_URL", "/v1"},
	{provider.Anthropic, "ANTHROPIC_BASE_URL", ""},
	{provider.Gemini, "GOOGLE_GEMINI_BASE_URL", ""},
}

// agentCommand points an agent at the gateway. A base URL that the user has set already is
// added to the upstreams, unless a flag names one: the key beside it may be meant for no one else.
func agentCommand(words []string, gatewayURL string, upstreams map[provider.Vendor]*url.URL) (*exec.Cmd, error) {
	name := strings.TrimSuffix(filepath.Base(words[0]), filepath.Ext(words[0]))
	args := words[1:]
	environment := os.Environ()
	for _, base := range baseURLs {
		path := base.path
		if name == "opencode" && base.vendor == provider.Anthropic {
			path = "/v1" // unlike Anthropic's own SDK, its client does not add this
		}
		if earlier := strings.TrimSpace(os.Getenv(base.variable)); earlier != "" && upstreams[base.vendor] == nil {
			upstream, err := parseUpstream(earlier)
			if err != nil {
				return nil, cli.Usagef("%s %w", base.variable, err)
			}
			path = upstream.EscapedPath()
			upstreams[base.vendor] = &url.URL{Scheme: upstream.Scheme, Host: upstream.Host, RawQuery: upstream.RawQuery}
		}
		environment = append(environment, base.variable+"="+gatewayURL+path)
		if name == "codex" && base.vendor == provider.OpenAI {
			// Codex reads no such variable.
			args = slices.Concat([]string{"-c", fmt.Sprintf("openai_base_url=%q", gatewayURL+path)}, args)
		}
	}
	child := exec.Command(words[0], args...)
	child.Env = environment
	return child, nil
}
