package cli

import (
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheEndpointComesFromTheFlagOrTheProvidersVariable(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", " http://127.0.0.1:1/v1\n")
	t.Setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:2")
	for want, flags := range map[string]LLMFlags{
		"http://127.0.0.1:1/v1": {Provider: "openai"},
		"http://127.0.0.1:2":    {Provider: "anthropic"},
		"http://127.0.0.1:3":    {Provider: "openai", BaseURL: "http://127.0.0.1:3"},
	} {
		Equal(t, "endpoint", flags.baseURL(), want)
	}
}

func TestAMistypedProxyIsAnErrorAndNotTheVendor(t *testing.T) {
	t.Setenv("ANTHROPIC_BASE_URL", "localhost:4000")
	flags := LLMFlags{Provider: "anthropic", Model: "m"}
	_, err := flags.Summarizer(nil, nil)
	if err == nil {
		t.Fatal("the URL was accepted")
	}
	Has(t, err.Error(), "ANTHROPIC_BASE_URL", "must start with http")
}

func TestTheSummarizersKeyIsFoundOrItsLackIsAnErrorAtTheStart(t *testing.T) {
	const local = "http://127.0.0.1:1"
	for name, c := range map[string]struct{ own, vendors, flagURL, variableURL, key, says string }{
		"its own variable wins":           {own: " own\n", vendors: "vendors", key: "own"},
		"the vendor's variable":           {vendors: "vendors", key: "vendors"},
		"no key":                          {own: " ", says: "needs a key in COMPACTD_LLM_API_KEY"},
		"no key for the vendor, by name":  {flagURL: "https://api.anthropic.com", says: "needs a key"},
		"a server that may take none":     {flagURL: local},
		"a proxy and its key":             {vendors: "vendors", variableURL: local, key: "vendors"},
		"its own key and an agent's URL":  {own: "own", variableURL: local, says: "say with --llm-base-url"},
		"its own key and a URL by a flag": {own: "own", flagURL: local, variableURL: local + "0", key: "own"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("COMPACTD_LLM_API_KEY", c.own)
			t.Setenv("ANTHROPIC_API_KEY", c.vendors)
			t.Setenv("OPENAI_API_KEY", "another vendor's")
			t.Setenv("ANTHROPIC_BASE_URL", c.variableURL)
			flags := LLMFlags{Provider: "anthropic", Model: "m", BaseURL: c.flagURL}
			key, err := flags.key()
			Equal(t, "key", key, c.key)
			Equal(t, "it fails", err != nil, c.says != "")
			if err != nil {
				Has(t, err.Error(), c.says)
			}
		})
	}
}
