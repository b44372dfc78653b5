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
	standsIn:  azureStandsIn,
	errorBody: openAIError,
	tooLong:   OpenAI.tooLong,
}

func claimsAzure(r *http.Request, _ transcript.Format) bool {
	return hasHeader(r, "Api-Key") || r.URL.Query().Has("api-version") || pathHas(r, "/openai/deployments/")
}

func azureStandsIn(format transcript.Format) *Provider {
	if format == transcript.Anthropic {
		return Anthropic
	}
	return OpenAI
}
