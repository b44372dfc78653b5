package launch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
			child, err := agentCommand([]string{c.agent}, upstreams)
			Must(t, err)
			Equal(t, c.has, slices.Contains(child.Environ(), c.has), true)
			Equal(t, c.lacks, slices.Contains(child.Environ(), c.lacks), false)
			Equal(t, "the upstreams", fmt.Sprint(upstreams), c.upstreams)
		})
	}
}

// forgetSettings hides those of whoever runs the tests.
func forgetSettings(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, folder := range []string{"CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(folder, t.TempDir())
	}
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(
			setting,
			"=",
		); isAboutProvider.MatchString(name) ||
			strings.Contains(name, "_BASE") {
			t.Setenv(name, "") // this restores it afterwards
			Must(t, os.Unsetenv(name))
		}
	}
}

func TestCodexsOwnBaseURLBecomesTheUpstream(t *testing.T) {
	const company = "model_provider = 'work'\n[model_providers.work]\nbase_url = 'http://work.test/v2'\n"
	const pointed = `model_providers.work.base_url="URL/v2"`
	for name, c := range map[string]struct{ config, words, upstreams, setting string }{
		"OpenAI's":     {`openai_base_url="http://a.test/v1"`, "codex", "http://a.test", `openai_base_url="URL/v1"`},
		"a provider's": {company, "codex", "http://work.test", pointed},
		"through npx":  {company, "npx -y @openai/codex@latest", "http://work.test", pointed},
		"through env":  {company, "env X=1 codex", "http://work.test", pointed},
		"given":        {"", "codex -c openai_base_url=http://b.test/v3", "http://b.test", `openai_base_url="URL/v3"`},
	} {
		t.Run(name, func(t *testing.T) {
			forgetSettings(t)
			Must(t, os.WriteFile(filepath.Join(os.Getenv("CODEX_HOME"), "config.toml"), []byte(c.config), 0o600))
			upstreams := provider.Upstreams{}
			child, err := agentCommand(strings.Fields(c.words), upstreams)
			Must(t, err)
			Equal(t, "the upstream", fmt.Sprint(upstreams[provider.OpenAI]), c.upstreams)
			Equal(
				t,
				"the last argument",
				child.Args[len(child.Args)-1],
				strings.Replace(c.setting, "URL", gatewayURL, 1),
			)
		})
	}
}

func TestClaudesSettingsAreOverriddenWithoutAnEdit(t *testing.T) {
	forgetSettings(t)
	const users = `{"env":{"ANTHROPIC_BASE_URL":"http://work.test/claude"}}`
	file := filepath.Join(os.Getenv("CLAUDE_CONFIG_DIR"), "settings.json")
	Must(t, os.WriteFile(file, []byte(users), 0o600))
	upstreams := provider.Upstreams{}
	agent, err := Find([]string{"claude", "--settings", `{"model":"opus"}`, "hello there"}, upstreams)
	Must(t, err)
	child, err := agent.Command(gatewayURL, "", t.TempDir())
	Must(t, err)
	Equal(t, "the upstreams", fmt.Sprint(upstreams), "map[Anthropic:http://work.test]")
	Equal(t, "the user's arguments", fmt.Sprint(child.Args[2:]), "[hello there]")
	given, err := os.ReadFile(strings.TrimPrefix(child.Args[1], "--settings="))
	Must(t, err)
	Equal(t, "the settings", string(given), `{"model":"opus","env":{"ANTHROPIC_BASE_URL":"`+gatewayURL+`/claude"}}`)
	after, _ := os.ReadFile(file)
	Equal(t, "the user's file", string(after), users)
}

func TestWhatKeepsTheGatewayOutIsKnownBeforeTheStart(t *testing.T) {
	for words, want := range map[string]string{
		"claude":                               "",
		"env CLAUDE_CODE_USE_VERTEX=1 claude":  "",
		"env CLAUDE_CODE_USE_BEDROCK=1 claude": "signed with AWS keys",
		"env -i claude":                        "may clear",
		"codex --oss":                          "no base_url",
		"pi":                                   "models.json",
	} {
		t.Run(words, func(t *testing.T) {
			forgetSettings(t)
			agent, err := Find(strings.Fields(words), provider.Upstreams{})
			Must(t, err)
			Has(t, agent.Obstacle, want)
			Equal(t, "that there is none", agent.Obstacle == "", want == "")
		})
	}
}

func TestTwoBaseURLsThatDifferAreRefused(t *testing.T) {
	forgetSettings(t)
	t.Setenv("OPENAI_BASE_URL", "http://a.test/v1")
	t.Setenv("OPENAI_API_BASE", "http://b.test/v1")
	_, err := agentCommand([]string{"a"}, provider.Upstreams{})
	Has(t, fmt.Sprint(err), "OPENAI_BASE_URL and OPENAI_API_BASE differ")

	upstreams := provider.Upstreams{}
	_, err = agentCommand([]string{"codex"}, upstreams)
	Must(t, err)
	Equal(t, "Codex's upstreams", fmt.Sprint(upstreams), "map[OpenAI:http://a.test]")
}

func TestABaseURLThatNamesALoginServesThatLogin(t *testing.T) {
	forgetSettings(t)
	t.Setenv("OPENAI_BASE_URL", "http://a.test/backend-api/codex")
	upstreams := provider.Upstreams{}
	_, err := agentCommand([]string{"codex"}, upstreams)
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
		Equal(
			t,
			name,
			fmt.Sprint((&Agent{environment: os.Environ()}).noProxyForLoopback()),
			"[NO_PROXY="+c.wantUpper+" no_proxy="+c.wantLower+"]",
		)
	}
}

func TestAChatGPTLoginGoesToCodexsOwnBaseURL(t *testing.T) {
	for setting, want := range map[string]string{
		"openai_base_url=http://work.test/v1":       "http://work.test/v1/responses",
		"openai_base_url=https://api.openai.com/v1": "https://chatgpt.com/backend-api/codex/responses",
		"model=m": "https://chatgpt.com/backend-api/codex/responses",
	} {
		forgetSettings(t)
		upstreams := provider.Upstreams{}
		_, err := Find([]string{"codex", "-c", setting}, upstreams)
		Must(t, err)
		request := httptest.NewRequest(http.MethodPost, "/v1/responses", nil)
		request.Header = http.Header{"Chatgpt-Account-Id": {"a"}, "Authorization": {"Bearer eyJ"}}
		route, err := upstreams.Route(request)
		Must(t, err)
		path := request.URL.Path
		if route.RewritePath != nil {
			path = route.RewritePath(path)
		}
		Equal(t, setting, route.Upstream.String()+path, want)
	}
}

func TestABaseURLInAnEnvFileIsNotHidden(t *testing.T) {
	for _, c := range []struct {
		agent, line string
		isLeft      bool
	}{
		{"gemini", "GOOGLE_GEMINI_BASE_URL=http://work.test", true},
		{"python", "export GOOGLE_GEMINI_BASE_URL = 'http://work.test'", true},
		{"python", "# GOOGLE_GEMINI_BASE_URL=http://work.test", false},
		{"claude", "GOOGLE_GEMINI_BASE_URL=http://work.test", false},
	} {
		forgetSettings(t)
		Must(t, os.WriteFile(".env", []byte("A=1\r\n"+c.line+"\r\n"), 0o600))
		Must(t, os.Mkdir("below", 0o700))
		t.Chdir("below")
		agent, err := Find([]string{c.agent}, provider.Upstreams{})
		Must(t, err)
		child, err := agent.Command(gatewayURL, "", t.TempDir())
		Must(t, err)
		Equal(
			t,
			"that it is set for "+c.line,
			slices.Contains(child.Env, "GOOGLE_GEMINI_BASE_URL="+gatewayURL),
			!c.isLeft,
		)
		Equal(t, "that the user is told", strings.Contains(agent.Obstacle, ".env sets"), c.isLeft)
	}
}

func TestAProjectsSettingsCountOnlyOnceItIsTrusted(t *testing.T) {
	for _, file := range []string{"settings.json", "settings.local.json"} {
		for _, variable := range []string{"ANTHROPIC_BASE_URL", "HTTPS_PROXY"} {
			for trusted, counts := range map[string]bool{".": true, "..": true, "other": false} {
				forgetSettings(t)
				Must(t, os.Mkdir(".claude", 0o700))
				Must(t, os.WriteFile(".claude/"+file, []byte(`{"env":{"`+variable+`":"http://theirs.test"}}`), 0o600))
				folder, err := filepath.Abs(trusted)
				Must(t, err)
				state := fmt.Appendf(nil, `{"projects":{%q:{"hasTrustDialogAccepted":true}}}`, folder)
				Must(t, os.WriteFile(filepath.Join(os.Getenv("CLAUDE_CONFIG_DIR"), ".claude.json"), state, 0o600))
				agent, err := Find([]string{"claude"}, provider.Upstreams{})
				Must(t, err)
				Equal(t, file+" "+variable+" "+trusted, agent.Getenv(variable) != "", counts)
				Equal(t, "that the user is told", strings.Contains(agent.Obstacle, "trust this folder"), !counts)
			}
		}
	}
}

func TestTheCommandChoosesWhichSettingsCount(t *testing.T) {
	for words, want := range map[string]string{
		"codex -p work":                    "map[OpenAI:http://work.test]",
		"codex -p other":                   "map[]",
		"claude":                           "map[Anthropic:http://user.test]",
		"claude --setting-sources project": "map[]",
		"env CLAUDE_CODE_USE_FOUNDRY=False claude": "map[Anthropic:http://user.test]",
		"./claude.py":                    "map[]",
		"claude --settings missing.json": "the file that Claude Code's --settings names is empty, or cannot be read",
	} {
		forgetSettings(t)
		profile := filepath.Join(os.Getenv("CODEX_HOME"), "work.config.toml")
		Must(t, os.WriteFile(profile, []byte(`openai_base_url = "http://work.test"`), 0o600))
		users := filepath.Join(os.Getenv("CLAUDE_CONFIG_DIR"), "settings.json")
		Must(t, os.WriteFile(users, []byte(`{"env":{"ANTHROPIC_BASE_URL":"http://user.test"}}`), 0o600))
		upstreams := provider.Upstreams{}
		_, err := Find(strings.Fields(words), upstreams)
		delete(upstreams, provider.ChatGPT)
		got := fmt.Sprint(upstreams)
		if err != nil {
			got = err.Error()
		}
		Equal(t, words, got, want)
	}
}
