package provider

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// requestOf reads "METHOD PATH", and a header after each " | ".
func requestOf(text string) *http.Request {
	lines := strings.Split(text, " | ")
	method, path, _ := strings.Cut(lines[0], " ")
	request := httptest.NewRequest(method, path, nil)
	if method == http.MethodPost {
		request.ContentLength = 2
	}
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Set(name, value)
	}
	return request
}

func TestAPostIsKnownByTheEndOfItsPath(t *testing.T) {
	for line, want := range map[string]endpoint{
		"POST /v1/chat/completions":                   {Format: transcript.Chat},
		"POST /deployments/d/chat/completions/?v=1":   {Format: transcript.Chat},
		"POST /v1/responses":                          {Format: transcript.Responses},
		"POST /v1/responses/input_tokens":             {Format: transcript.Responses, IsSideRequest: true},
		"POST /v1/responses/compact":                  {Format: transcript.Responses, IsSideRequest: true},
		"POST /v1/messages?beta=true":                 {Format: transcript.Anthropic},
		"POST /v1/messages/count_tokens":              {Format: transcript.Anthropic, IsSideRequest: true},
		"POST /v1/models/pro-2.5:generateContent":     {Format: transcript.Gemini, Model: "pro-2.5"},
		"POST /v1beta/models/m:streamGenerateContent": {Format: transcript.Gemini, Model: "m"},
		"POST /v1beta/models/m:countTokens":           {Format: transcript.Gemini, Model: "m", IsSideRequest: true},
		"GET /v1/chat/completions":                    {},
		"POST /v1/threads/t/messages":                 {},
	} {
		got, _ := Upstreams{}.Route(requestOf(line))
		Equal(t, line, JSON(got.endpoint), JSON(want))
	}
}

const (
	openAIKey    = " | Authorization: Bearer sk-proj-1"
	anthropicKey = " | X-Api-Key: sk-ant-api03-1"
	googleLogin  = " | Authorization: Bearer ya29.a"
	awsSignature = " | Authorization: AWS4-HMAC-SHA256 Credential=a"
	chatGPTLogin = " | Authorization: Bearer eyJ.a.b | Chatgpt-Account-Id: a"
)

// requestsOfOthers belong to none of the three vendors.
var requestsOfOthers = map[string]*Provider{
	"POST /model/anthropic.claude-x/invoke-with-response-stream":               Bedrock,
	"POST /model/arn%3Aaws%2Fx/converse | Authorization: Bearer k":             Bedrock,
	"GET /inference-profiles?type=SYSTEM_DEFINED":                              Bedrock,
	"POST /anthropic/v1/messages" + awsSignature:                               Bedrock,
	"POST /openai/v1/chat/completions | Authorization: Bearer ABSKa":           Bedrock,
	"POST /v1/messages | X-Api-Key: bedrock-api-key-a":                         Bedrock,
	"POST /v1/projects/p/locations/l/publishers/anthropic/models/m:rawPredict": Vertex,
	"POST /v1/projects/p/locations/l/endpoints/openapi/chat/completions":       Vertex,
	"GET /v1/models" + googleLogin:                                             Vertex,
	"POST /v1internal:streamGenerateContent?alt=sse" + googleLogin:             CodeAssist,
	"POST /v1internal:loadCodeAssist":                                          CodeAssist,
	"POST /v1/responses" + chatGPTLogin:                                        ChatGPT,
	"GET /v1/models?client_version=1" + chatGPTLogin:                           ChatGPT,
	"POST /v2/chat | Authorization: Bearer k":                                  Unknown,
	"POST /api/generate":                                                       Unknown,
}

func at(t *testing.T, text string) *url.URL {
	t.Helper()
	upstream, err := url.Parse(text)
	Must(t, err)
	return upstream
}

func TestAnotherProvidersRequestGoesOnlyHomeOrWhereAllRequestsGo(t *testing.T) {
	named, other := at(t, "http://named.test"), at(t, "http://other.test")
	for line, want := range requestsOfOthers {
		for _, upstreams := range []Upstreams{
			{},
			{OpenAI: named, Anthropic: named, Gemini: named},
			{Unknown: at(t, "https://api.openai.com")},
		} {
			route, err := upstreams.Route(requestOf(line))
			Equal(t, line, route.Provider, want)
			if err == nil { // a login has a host of its own
				Equal(
					t,
					line,
					route.Upstream.Host,
					map[*Provider]string{ChatGPT: "chatgpt.com", CodeAssist: codeAssistHost}[want],
				)
			} else {
				Has(t, err.Error(), want.Name, "set "+want.Flag, "--upstream")
			}
		}
		route, err := Upstreams{OpenAI: named, Unknown: other}.Route(requestOf(line))
		Must(t, err)
		Equal(t, line, route.Upstream, other)
	}
}

func TestAVendorsOwnHostGetsOnlyItsOwnKeys(t *testing.T) {
	const openAI, anthropic, gemini = "api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com"
	for line, want := range map[string]string{
		"POST /v1/responses" + openAIKey:                                    openAI,
		"GET /v1/organization/costs" + openAIKey:                            openAI,
		"POST /v1/messages" + anthropicKey:                                  anthropic,
		"POST /v1/messages | Authorization: Bearer sk-ant-oat01-1":          anthropic,
		"POST /v1/chat/completions | Authorization: Bearer sk-ant-1":        anthropic,
		"GET /v1/models" + anthropicKey:                                     anthropic,
		"GET /v1/models?key=AIza1":                                          gemini,
		"POST /v1beta/openai/chat/completions | Authorization: Bearer AIza": gemini,
		"POST /v1beta/models/m:generateContent" + googleLogin:               gemini,

		"POST /v1/chat/completions":                                                 "--openai-upstream",
		"POST /v1/chat/completions | Authorization: Bearer gsk_1":                   "--openai-upstream",
		"POST /v1/chat/completions | Authorization: Bearer sk-or-v1-1":              "--openai-upstream",
		"POST /v1/responses | Authorization: Bearer sk-" + strings.Repeat("0a", 16): "--openai-upstream",
		"POST /v1/messages" + openAIKey:                                             "--anthropic-upstream",
		"POST /v1/messages | Authorization: Bearer relay" + anthropicKey:            "--anthropic-upstream",
		"POST /v1beta/models/m:generateContent | X-Goog-Api-Key: relay":             "--gemini-upstream",
		"POST /openai/deployments/d/chat/completions?api-version=1 | Api-Key: 0a":   "Azure",
	} {
		route, err := Upstreams{}.Route(requestOf(line))
		if err != nil {
			Has(t, err.Error(), want)
			continue
		}
		Equal(t, line, route.Upstream.Host, want)
	}
}

func TestAnUpstreamThatWasNamedForAVendorServesWhatItPlainlyIs(t *testing.T) {
	for _, c := range []struct {
		vendor         *Provider
		upstream, line string
	}{
		{OpenAI, "http://local.test", "POST /v1/chat/completions | Authorization: Bearer any"},
		{OpenAI, "http://local.test", "POST /v1/chat/completions | X-Api-Key: any"},
		{OpenAI, "http://local.test", "POST /v1/embeddings"},
		{OpenAI, "http://local.test", "GET /health"},
		{OpenAI, "https://api.openai.com", "POST /v1/responses | Authorization: Bearer ek_1"},
		{OpenAI, "https://company.test", "POST /openai/responses?api-version=1 | Api-Key: k"},
		{OpenAI, "https://chatgpt.com", "POST /backend-api/codex/responses" + chatGPTLogin},
		{Anthropic, "https://bedrock-mantle.us-east-1.api.aws", "POST /anthropic/v1/messages | X-Api-Key: ABSKa"},
		{Gemini, "https://company.test", "POST /v1/publishers/google/models/m:generateContent"},
	} {
		route, err := Upstreams{c.vendor: at(t, c.upstream)}.Route(requestOf(c.line))
		Must(t, err)
		Equal(t, c.line, route.Upstream.String(), c.upstream)
	}
}

func TestACredentialIsAllThatNamesTheCaller(t *testing.T) {
	of := func(rest string) []byte { return Credential(requestOf("POST /v1/responses" + rest)) }
	Equal(t, "with none", of(" | Idempotency-Key: 1") == nil, true)
	for _, start := range []string{"?key=", " | Authorization: ", " | X-Api-Key: ", openAIKey + " | X-My-Api-Key: "} {
		Equal(t, start+"the same", bytes.Equal(of(start+"1"), of(start+"1 | User-Agent: a")), true)
		Equal(t, start+"another", bytes.Equal(of(start+"1"), of(start+"2")), false)
	}
}

func TestAVendorsKeyInOpenAIsFormatPrefersItsOwnVendor(t *testing.T) {
	relay, own := at(t, "http://relay.test"), at(t, "http://own.test")
	for want, upstreams := range map[string]Upstreams{
		"relay.test":        {OpenAI: relay},
		"own.test":          {OpenAI: relay, Anthropic: own},
		"api.anthropic.com": {OpenAI: at(t, "https://api.openai.com")},
	} {
		route, err := upstreams.Route(requestOf("POST /v1/chat/completions | Authorization: Bearer sk-ant-1"))
		Must(t, err)
		Equal(t, "the host", route.Upstream.Host, want)
	}
}
