package provider

import (
	"bytes"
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
	Flag:      "--openai-upstream",
	host:      openAIHost,
	home:      homeIf(hasOpenAIKey, openAIHost),
	errorBody: openAIError,
	tooLong:   "Your input exceeds the context window",
}

const openAIHost = "api.openai.com"

var chatAPI = &api{
	format:      transcript.Chat,
	prompts:     []string{"/chat/completions"},
	usageMember: "usage",
	readUsage:   openAIUsage("prompt_tokens"),
	forSummary:  chatForSummary,
	readEvent:   readChatEvent,
}

var responsesAPI = &api{
	format:       transcript.Responses,
	prompts:      []string{"/responses"},
	sideRequests: []string{"/responses/input_tokens", "/responses/compact"},
	usageMember:  "usage",
	readUsage:    openAIUsage("input_tokens"),
	forSummary:   responsesForSummary,
	readEvent:    readResponsesEvent,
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

// unforced leaves a tool_choice that forces no call. With "none", some servers leave the tools out of the prompt.
func unforced(body rawjson.Value) rawjson.Value {
	if choice := body.Get("tool_choice"); choice.IsObject() || choice.Is(`"required"`) {
		return body.With("tool_choice", rawjson.Quote("none"))
	}
	return body
}

func chatForSummary(body rawjson.Value, tokens int) rawjson.Value {
	body = without(unforced(body), "stop", "n", "response_format", "prediction")
	return raise(body, tokens, "max_tokens", "max_completion_tokens")
}

func readChatEvent(event rawjson.Value, reply *Reply) {
	for choice := range event.Get("choices").Elements() {
		message := choice.Get("message")
		if !message.IsObject() {
			message = choice.Get("delta")
		}
		reply.Text += message.Get("content").Text()
		for part := range message.Get("content").Elements() { // Mistral's models that reason answer in parts
			reply.Text += part.Get("text").Text()
		}
		reply.Refused = reply.Refused || message.Get("refusal").Text() != ""
		reply.CallsTool = reply.CallsTool || bytes.Contains(message.Get("tool_calls"), []byte("{"))
		reply.noteEnd(choice.Get("finish_reason"), nil)
	}
	reply.noteEnd(nil, event.Get("usage").Get("completion_tokens"))
}

func responsesForSummary(body rawjson.Value, tokens int) rawjson.Value {
	body = without(unforced(body), "background")
	if format := body.Get("text").Get("format"); format != nil && !format.Get("type").Is(`"text"`) {
		body = withoutInner(body, "text", "format")
	}
	return raise(body, tokens, "max_output_tokens")
}

// readResponsesEvent takes a stream's text from its finished items. Its last event may repeat them, or have none.
func readResponsesEvent(event rawjson.Value, reply *Reply) {
	if event.Get("type").Is(`"response.output_item.done"`) {
		readResponsesItem(event.Get("item"), reply)
	}
	if event.Get("response").IsObject() {
		event = event.Get("response")
	}
	status := event.Get("status")
	if !status.Is(`"completed"`) && !status.Is(`"incomplete"`) {
		return
	}
	if reply.Text == "" {
		for item := range event.Get("output").Elements() {
			readResponsesItem(item, reply)
		}
	}
	reply.noteEnd(status, event.Get("usage").Get("output_tokens"))
	reply.noteEnd(event.Get("incomplete_details").Get("reason"), nil)
}

func readResponsesItem(item rawjson.Value, reply *Reply) {
	kind := item.Get("type").Text()
	reply.CallsTool = reply.CallsTool || strings.HasSuffix(kind, "_call")
	if kind != "message" {
		return
	}
	for part := range item.Get("content").Elements() {
		reply.Text += part.Get("text").Text()
		reply.Refused = reply.Refused || part.Get("type").Is(`"refusal"`)
	}
}
