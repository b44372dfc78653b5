package provider

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Gemini is Google's Gemini API.
var Gemini = &Provider{
	Name:      "Gemini",
	MaxBytes:  100_000_000,
	claims:    claimsGemini,
	Flag:      "--gemini-upstream",
	host:      geminiHost,
	home:      homeIf(hasGoogleKey, geminiHost),
	errorBody: googleError,
	tooLong:   "The input token count exceeds the maximum number of tokens allowed",
}

const geminiHost = "generativelanguage.googleapis.com"

var geminiAPI = &api{
	format:          transcript.Gemini,
	prompts:         []string{":generateContent", ":streamGenerateContent"},
	sideRequests:    []string{":countTokens"},
	openSideRequest: inMember("generateContentRequest"),
	usageMember:     "usageMetadata",
	readUsage:       geminiUsage,
	forSummary:      geminiForSummary,
	readEvent:       readGeminiEvent,
}

func geminiUsage(report rawjson.Value) Usage {
	return Usage{Prompt: count(report.Get("promptTokenCount")), CacheRead: count(report.Get("cachedContentTokenCount"))}
}

func claimsGemini(r *http.Request, format transcript.Format) bool {
	return format == transcript.Gemini || pathHas(r, "/v1beta/", "/v1alpha/") || hasGoogleKey(r) ||
		hasHeader(r, "X-Goog-Api-Key") || r.URL.Query().Has("key")
}

// hasGoogleKey knows an API key in both of its forms, and a login's token.
func hasGoogleKey(r *http.Request) bool {
	key := cmp.Or(r.Header.Get("X-Goog-Api-Key"), r.URL.Query().Get("key"), bearer(r))
	return strings.HasPrefix(key, "AIza") || strings.HasPrefix(key, "AQ.") || hasGoogleLogin(r)
}

func hasGoogleLogin(r *http.Request) bool { return strings.HasPrefix(bearer(r), "ya29.") }

func googleError(status int, message, _ string) any {
	kind := "INVALID_ARGUMENT"
	if status >= http.StatusInternalServerError {
		kind = "UNAVAILABLE"
	}
	return object{"error": object{"code": status, "message": message, "status": kind}}
}

// geminiForSummary knows each setting by both of the names that the API takes.
func geminiForSummary(body rawjson.Value, tokens int) rawjson.Value {
	for _, tools := range []string{"toolConfig", "tool_config"} {
		for _, calling := range []string{"functionCallingConfig", "function_calling_config"} {
			if strings.EqualFold(body.Get(tools).Get(calling).Get("mode").Text(), "ANY") {
				body = withoutInner(body, tools, calling)
			}
		}
	}
	for _, name := range []string{"generationConfig", "generation_config"} {
		if config := body.Get(name); config.IsObject() {
			config = without(config,
				"stopSequences", "candidateCount", "responseMimeType", "responseSchema", "responseJsonSchema",
				"stop_sequences", "candidate_count", "response_mime_type", "response_schema", "response_json_schema")
			body = body.With(name, raise(config, tokens, "maxOutputTokens", "max_output_tokens"))
		}
	}
	return body
}

func readGeminiEvent(event rawjson.Value, reply *Reply) {
	if event.Get("response").IsObject() { // as Code Assist wraps it
		event = event.Get("response")
	}
	for candidate := range event.Get("candidates").Elements() {
		for part := range candidate.Get("content").Get("parts").Elements() {
			if !part.Get("thought").Is("true") {
				reply.Text += part.Get("text").Text()
			}
			reply.CallsTool = reply.CallsTool || part.Get("functionCall").IsObject()
		}
		reply.noteEnd(candidate.Get("finishReason"), nil)
	}
	usage := event.Get("usageMetadata")
	output := count(usage.Get("candidatesTokenCount")) + count(usage.Get("thoughtsTokenCount"))
	reply.OutputTokens = max(reply.OutputTokens, output)
	reply.noteEnd(event.Get("promptFeedback").Get("blockReason"), nil)
}
