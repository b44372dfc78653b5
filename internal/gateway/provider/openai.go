package provider

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// OpenAI is OpenAI's API, and whatever server is named in its place.
var OpenAI = &Provider{
	Name:      "OpenAI",
	MaxBytes:  512_000_000,
	claims:    claimsOpenAI,
	flag:      "--openai-upstream",
	home:      "https://api.openai.com",
	ownsKey:   hasOpenAIKey,
	errorBody: openAIError,
	tooLong:   "Your input exceeds the context window",
}

var chatAPI = &api{
	format:      transcript.Chat,
	prompts:     []string{"/chat/completions"},
	usageMember: "usage",
	readUsage:   openAIUsage("prompt_tokens"),
}

var responsesAPI = &api{
	format:       transcript.Responses,
	prompts:      []string{"/responses"},
	sideRequests: []string{"/responses/input_tokens", "/responses/compact"},
	usageMember:  "usage",
	readUsage:    openAIUsage("input_tokens"),
}

func openAIUsage(prompt string) func(rawjson.Value) Usage {
	return func(report rawjson.Value) Usage {
		details := report.Get(prompt + "_details")
		return Usage{
			Prompt:     count(report.Get(prompt)),
			CacheRead:  count(details.Get("cached_tokens")),
			CacheWrite: count(details.Get("cache_write_tokens")),
		}
	}
}

// openAIResources matches the paths of OpenAI's API, with or without a version before them.
var openAIResources = regexp.MustCompile(`(?:^|/v1)/(?:assistants|audio|batches|chat/completions|completions|` +
	`containers|conversations|embeddings|evals|files|fine_tuning|images|models|moderations|realtime|responses|` +
	`skills|threads|traces|uploads|vector_stores|videos)(?:/|$)`)

func claimsOpenAI(r *http.Request, format transcript.Format) bool {
	// Local servers have paths of their own, such as /health. A request that carries nothing can leak nothing.
	isBare := r.ContentLength == 0 && Credential(r) == nil
	return isOpenAIFormat(format) || openAIResources.MatchString(r.URL.Path) || hasOpenAIKey(r) || isBare
}

func isOpenAIFormat(format transcript.Format) bool {
	return format == transcript.Chat || format == transcript.Responses
}

// othersKeys matches the keys of Anthropic, OpenRouter and DeepSeek, which start as OpenAI's do.
var othersKeys = regexp.MustCompile(`^sk-(?:ant-|or-|[0-9a-f]{32}$)`)

func hasOpenAIKey(r *http.Request) bool {
	key := bearer(r)
	return strings.HasPrefix(key, "sk-") && !othersKeys.MatchString(key)
}

func openAIError(status int, message, code string) any {
	return object{"error": object{"message": message, "type": errorType(status), "code": code}}
}
