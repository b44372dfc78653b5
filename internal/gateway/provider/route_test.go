package provider

import (
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestAPostIsKnownByTheEndOfItsPath(t *testing.T) {
	for line, want := range map[string]Route{
		"POST /v1/chat/completions":                   {OpenAI, transcript.Chat, false},
		"POST /deployments/d/chat/completions/?v=1":   {OpenAI, transcript.Chat, false},
		"POST /v1beta/openai/chat/completions":        {Gemini, transcript.Chat, false},
		"POST /v1/responses":                          {OpenAI, transcript.Responses, false},
		"POST /v1/responses/input_tokens":             {OpenAI, transcript.Responses, true},
		"POST /v1/messages?beta=true":                 {Anthropic, transcript.Anthropic, false},
		"POST /v1/messages/count_tokens":              {Anthropic, transcript.Anthropic, true},
		"POST /v1/models/m:generateContent":           {Gemini, transcript.Gemini, false},
		"POST /v1beta/models/m:streamGenerateContent": {Gemini, transcript.Gemini, false},
		"POST /v1beta/models/m:countTokens":           {Gemini, transcript.Gemini, true},

		"GET /v1/chat/completions":    {Vendor: OpenAI},
		"POST /v1/responses/compact":  {Vendor: OpenAI},
		"POST /v1/threads/t/messages": {Vendor: OpenAI},
		"GET /v1/models?key=k":        {Vendor: Gemini},
	} {
		method, path, _ := strings.Cut(line, " ")
		Equal(t, line, RouteOf(httptest.NewRequest(method, path, nil)), want)
	}
}

func TestOnASharedPathAKeyGoesToItsOwnVendor(t *testing.T) {
	for header, want := range map[string]Vendor{
		"Authorization: Bearer sk-1":     OpenAI,
		"Authorization: Bearer sk-ant-1": Anthropic,
		"X-Api-Key: k":                   Anthropic,
		"Anthropic-Version: 2023-06-01":  Anthropic,
		"Anthropic-Beta: b":              Anthropic,
		"X-Goog-Api-Key: k":              Gemini,
	} {
		name, value, _ := strings.Cut(header, ": ")
		request := httptest.NewRequest("", "/v1/models", nil)
		request.Header.Set(name, value)
		Equal(t, header, RouteOf(request).Vendor, want)
	}
}

func TestTheModelInAPath(t *testing.T) {
	Equal(t, "Gemini", ModelInPath("/v1beta/models/pro-2.5:countTokens"), "pro-2.5")
	Equal(t, "none", ModelInPath("/v1/messages"), "")
}
