package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/compactd/compactd/internal/gateway/provider"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAnAgentsOwnSettingsAreRespected(t *testing.T) {
	for name, c := range map[string]struct {
		agent, variable, value string
		has, lacks, upstreams  string
	}{
		"OpenAI's older variable": {
			"a", "OPENAI_API_BASE", "http://a.test/v2",
			"OPENAI_API_BASE=" + gatewayURL + "/v2", "", "map[OpenAI:http://a.test]",
		},
		"Claude Code defers tools": {"claude", "KEPT", "", "ENABLE_TOOL_SEARCH=true", "", "map[]"},
		"unless it is told not to": {"claude", "ENABLE_TOOL_SEARCH", "false", "ENABLE_TOOL_SEARCH=false", "", "map[]"},
		"or has another provider": {
			"claude", "ANTHROPIC_BASE_URL", "http://a.test",
			"ANTHROPIC_BASE_URL=" + gatewayURL, "ENABLE_TOOL_SEARCH=true", "map[Anthropic:http://a.test]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			forgetSettings(t)
			t.Setenv("ENABLE_TOOL_SEARCH", "")
			t.Setenv(c.variable, c.value)
			upstreams := provider.Upstreams{}
			child, err := agentCommand([]string{c.agent}, gatewayURL, upstreams)
			Must(t, err)
			Equal(t, c.has, slices.Contains(child.Environ(), c.has), true)
			Equal(t, c.lacks, slices.Contains(child.Environ(), c.lacks), false)
			Equal(t, "the upstreams", fmt.Sprint(upstreams), c.upstreams)
		})
	}
}

func TestCodexsOwnBaseURLIsNotSilentlyReplacedByOpenAIs(t *testing.T) {
	forgetSettings(t)
	settings := filepath.Join(os.Getenv("CODEX_HOME"), "config.toml")
	Must(t, os.WriteFile(settings, []byte(`openai_base_url = "http://a.test/v1"`), 0o600))
	_, err := agentCommand([]string{"codex"}, gatewayURL, provider.Upstreams{})
	Has(t, fmt.Sprint(err), "sets openai_base_url")

	t.Setenv("OPENAI_BASE_URL", "http://a.test/v1")
	_, err = agentCommand([]string{"codex"}, gatewayURL, provider.Upstreams{})
	Must(t, err)
}

func TestTwoBaseURLsThatDifferAreRefused(t *testing.T) {
	forgetSettings(t)
	t.Setenv("OPENAI_BASE_URL", "http://a.test/v1")
	t.Setenv("OPENAI_API_BASE", "http://b.test/v1")
	_, err := agentCommand([]string{"a"}, gatewayURL, provider.Upstreams{})
	Has(t, fmt.Sprint(err), "OPENAI_BASE_URL and OPENAI_API_BASE differ")

	upstreams := provider.Upstreams{}
	_, err = agentCommand([]string{"codex"}, gatewayURL, upstreams)
	Must(t, err)
	Equal(t, "Codex's upstreams", fmt.Sprint(upstreams), "map[OpenAI:http://a.test]")
}

func TestABaseURLThatNamesALoginServesThatLogin(t *testing.T) {
	forgetSettings(t)
	t.Setenv("OPENAI_BASE_URL", "http://a.test/backend-api/codex")
	upstreams := provider.Upstreams{}
	_, err := agentCommand([]string{"codex"}, gatewayURL, upstreams)
	Must(t, err)
	Equal(t, "ChatGPT's upstream", fmt.Sprint(upstreams[provider.ChatGPT]), "http://a.test")
}

func TestAnAgentDoesNotReachTheGatewayThroughAProxy(t *testing.T) {
	const loopback = "127.0.0.1,localhost"
	for name, c := range map[string]struct{ upper, lower, wantUpper, wantLower string }{
		"neither is set": {"", "", loopback, loopback},
		"one is":         {"a.test", "", "a.test," + loopback, "a.test," + loopback},
		"both are":       {"a.test", "b.test", "a.test," + loopback, "b.test," + loopback},
		"every host":     {"", "*", "*", "*"},
	} {
		t.Setenv("NO_PROXY", c.upper)
		t.Setenv("no_proxy", c.lower)
		Equal(t, name, fmt.Sprint(noProxyForLoopback()), "[NO_PROXY="+c.wantUpper+" no_proxy="+c.wantLower+"]")
	}
}
