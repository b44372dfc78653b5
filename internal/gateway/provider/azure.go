package provider

import (
	"net/http"
	"net/url"

	"github.com/compactd/compactd/internal/transcript"
)

// Azure is Azure OpenAI, and Claude on Microsoft Foundry. Each customer has a host, which only the operator can name.
var Azure = &Provider{
	Name:      "Azure",
	Flag:      "--azure-upstream",
	claims:    claimsAzure,
	isAt:      func(upstream *url.URL) bool { return inDomain(upstream, "azure.com", "azure-api.net") },
	MaxBytes:  OpenAI.MaxBytes,
	errorBody: openAIError,
	tooLong:   OpenAI.tooLong,
	standsIn: map[transcript.Format]*Provider{
		"": OpenAI, transcript.Chat: OpenAI, transcript.Responses: OpenAI, transcript.Anthropic: Anthropic,
	},
}

func claimsAzure(r *http.Request, _ transcript.Format) bool {
	return hasHeader(r, "Api-Key") || r.URL.Query().Has("api-version") || pathHas(r, "/openai/deployments/")
}
