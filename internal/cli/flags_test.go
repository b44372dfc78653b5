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
