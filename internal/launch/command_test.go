package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway/provider"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheGatewaysFlagReachesCodexAndWins(t *testing.T) {
	forgetSettings(t)
	const flag = `-c openai_base_url="` + gatewayURL + `/v1"`
	for words, want := range map[string]string{
		"npx -p @openai/codex codex exec":                 "npx -p @openai/codex codex FLAG exec",
		"npm exec @openai/codex":                          "npm exec @openai/codex -- FLAG",
		"npm exec @openai/codex -- --search":              "npm exec @openai/codex -- FLAG --search",
		"npm exec -- @openai/codex":                       "npm exec -- @openai/codex FLAG",
		"nice -n 10 codex":                                "nice -n 10 codex FLAG",
		"timeout 1.5h env X=1 Y=2 codex":                  "timeout 1.5h env codex FLAG",
		"codex --config=openai_base_url=http://a.test/v1": "codex FLAG",
		"codex -copenai_base_url=http://a.test/v1":        "codex FLAG",
		"codex -c model_providers.other.base_url=x":       "codex FLAG -c model_providers.other.base_url=x",
		"codex --oss -c model_providers.oss.base_url=x":   "codex --oss -c model_providers.oss.base_url=x",
		"env X=1 python agent.py codex":                   "env python agent.py codex",
	} {
		child, err := agentCommand(strings.Fields(words), provider.Upstreams{})
		Must(t, err)
		Equal(t, words, strings.Join(child.Args, " "), strings.Replace(want, "FLAG", flag, 1))
	}
}

func TestAnAgentBehindAnUnknownProgramIsAnObstacle(t *testing.T) {
	forgetSettings(t)
	for command, want := range map[string]bool{
		"bash|-c|cd work && codex exec": true,
		"op|run|--|claude":              true,
		"bun|x|@openai/codex":           true,
		"python|claude.py":              false,
		"claude|ask codex":              false,
	} {
		agent, err := Find(strings.Split(command, "|"), provider.Upstreams{})
		Must(t, err)
		Equal(t, command, agent.Obstacle != "", want)
	}
}

// With the wrong home's settings, a company's key would go to the vendor.
func TestSettingsAreReadInTheHomeThatTheCommandSets(t *testing.T) {
	forgetSettings(t)
	t.Setenv("CODEX_HOME", "")
	home := t.TempDir()
	Must(t, os.Mkdir(filepath.Join(home, ".codex"), 0o700))
	Must(
		t,
		os.WriteFile(filepath.Join(home, ".codex", "config.toml"), []byte(`openai_base_url = "http://a.test"`), 0o600),
	)
	upstreams := provider.Upstreams{}
	agent, err := Find([]string{"env", "HOME=" + home, "codex"}, upstreams)
	Must(t, err)
	Equal(t, "the upstreams", fmt.Sprint(upstreams[provider.OpenAI]), "http://a.test")
	Equal(t, "how to resume", strings.Join(agent.Resume(), " "), "env [the same variables] codex resume --last")
}

func TestClaudesSettingsCannotUndoTheWayToTheGateway(t *testing.T) {
	for variables, want := range map[string]string{
		`"NO_PROXY":"a.test"`: `{"NO_PROXY":"a.test,127.0.0.1,localhost"}`,
		`"CLAUDE_CODE_USE_FOUNDRY":"1","ANTHROPIC_FOUNDRY_RESOURCE":"r"`: `{"ANTHROPIC_FOUNDRY_RESOURCE":""}`,
	} {
		forgetSettings(t)
		file := filepath.Join(os.Getenv("CLAUDE_CONFIG_DIR"), "settings.json")
		Must(t, os.WriteFile(file, []byte(`{"env":{`+variables+`}}`), 0o600))
		agent, err := Find([]string{"claude"}, provider.Upstreams{})
		Must(t, err)
		child, err := agent.Command(gatewayURL, "", t.TempDir())
		Must(t, err)
		given, err := os.ReadFile(strings.TrimPrefix(child.Args[len(child.Args)-1], "--settings="))
		Must(t, err)
		Equal(t, "the settings", string(given), `{"env":`+want+`}`)
	}
}
