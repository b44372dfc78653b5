package launch

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/gateway/provider"
	. "github.com/compactd/compactd/internal/testkit"
)

// gatewayURL is never dialled: these tests start no command.
const gatewayURL = "http://gateway.test"

func TestAnAgentIsPointedAtTheGateway(t *testing.T) {
	const openAI, anthropic, gemini = "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"
	vendors := map[string]*provider.Provider{
		openAI:    provider.OpenAI,
		anthropic: provider.Anthropic,
		gemini:    provider.Gemini,
	}
	for name, c := range map[string]struct {
		agent, variable string
		// earlier is the user's value of the variable, and flag the host that a flag names for its vendor.
		earlier, flag string
		// path follows the gateway's URL in the agent's value.
		path, upstream string
	}{
		"OpenAI":               {agent: "a", variable: openAI, path: "/v1"},
		"Anthropic":            {agent: "a", variable: anthropic},
		"Gemini":               {agent: "a", variable: gemini},
		"OpenCode":             {agent: "opencode", variable: anthropic, path: "/v1"},
		"OpenCode by its path": {agent: "bin/opencode.exe", variable: anthropic, path: "/v1"},
		"OpenCode's Gemini":    {agent: "opencode", variable: gemini},
		"a blank value":        {agent: "a", variable: openAI, earlier: " ", path: "/v1"},
		"an earlier host":      {agent: "a", variable: openAI, earlier: "http://a.test:8", upstream: "http://a.test:8"},
		"an earlier path and query": {
			agent: "a", variable: gemini, earlier: "https://a.test/x%2Fy/v2?version=3",
			path: "/x%2Fy/v2", upstream: "https://a.test?version=3",
		},
		"a flag wins": {
			agent: "a", variable: openAI, earlier: "https://a.test/other", flag: "b.test",
			path: "/v1", upstream: "http://b.test",
		},
	} {
		t.Run(name, func(t *testing.T) {
			forgetSettings(t)
			t.Setenv(c.variable, c.earlier)
			t.Setenv("KEPT", "kept")
			upstreams := provider.Upstreams{}
			if c.flag != "" {
				upstreams[vendors[c.variable]] = &url.URL{Scheme: "http", Host: c.flag}
			}
			child, err := agentCommand([]string{c.agent}, upstreams)
			Must(t, err)

			environment := "\n" + strings.Join(child.Environ(), "\n") + "\n"
			Has(t, environment, "\n"+c.variable+"="+gatewayURL+c.path+"\n", "\nKEPT=kept\n")
			Equal(t, "values of the variable", strings.Count(environment, "\n"+c.variable+"="), 1)
			Equal(t, "the gateway's own value", os.Getenv(c.variable), c.earlier)
			want := map[*provider.Provider]string{}
			if c.upstream != "" {
				want[vendors[c.variable]] = c.upstream
			}
			Equal(t, "the upstreams", fmt.Sprint(upstreams), fmt.Sprint(want))
		})
	}
}

func TestOnlyCodexGetsTheBaseURLAsAnArgument(t *testing.T) {
	forgetSettings(t)
	for words, want := range map[string]string{
		"claude -p codex":  "claude -p codex",
		"codex exec hello": `codex -c openai_base_url="http://gateway.test/v1" exec hello`,
		"bin/codex.cmd":    `bin/codex.cmd -c openai_base_url="http://gateway.test/v1"`,
	} {
		child, err := agentCommand(strings.Fields(words), provider.Upstreams{})
		Must(t, err)
		Equal(t, "the command", strings.Join(child.Args, " "), want)
	}
}

// Ignoring it would send the key that is meant for that host to the vendor.
func TestABadEarlierBaseURLIsRefusedWithoutBeingQuoted(t *testing.T) {
	forgetSettings(t)
	for _, earlier := range []string{"secret.test", "https://user:secret@a.test"} {
		t.Setenv("ANTHROPIC_BASE_URL", earlier)
		_, err := agentCommand([]string{"a"}, provider.Upstreams{})
		Has(t, fmt.Sprint(err), "ANTHROPIC_BASE_URL must be an http:// or https:// URL")
		Lacks(t, fmt.Sprint(err), "secret")
	}
}

func agentCommand(words []string, upstreams provider.Upstreams) (*exec.Cmd, error) {
	agent, err := Find(words, upstreams)
	if err != nil {
		return nil, err
	}
	return agent.Command(gatewayURL, "", os.TempDir())
}
