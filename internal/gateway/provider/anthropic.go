package provider

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// Anthropic is Anthropic's API, with a key or with a subscription's login.
var Anthropic = &Provider{
	Name:      "Anthropic",
	MaxBytes:  128_000_000,
	claims:    claimsAnthropic,
	isLogin:   hasClaudeLogin,
	Flag:      "--anthropic-upstream",
	host:      anthropicHost,
	home:      homeIf(hasAnthropicKey, anthropicHost),
	errorBody: anthropicError,
	tooLong:   "prompt is too long",
}

const anthropicHost = "api.anthropic.com"

var messagesAPI = &api{
	format:           transcript.Anthropic,
	prompts:          []string{"/messages"},
	sideRequests:     []string{"/messages/count_tokens"},
	usageMember:      "usage",
	readUsage:        anthropicUsage,
	trustsFirstUsage: true,
	forSummary:       messagesForSummary,
	readEvent:        readMessagesEvent,
}

func anthropicUsage(report rawjson.Value) Usage {
	read := count(report.Get("cache_read_input_tokens"))
	written := count(report.Get("cache_creation_input_tokens"))
	return Usage{
		Prompt: count(report.Get("input_tokens")) + read + written, CacheRead: read, CacheWrite: written,
		HourWrite: count(report.Get("cache_creation").Get("ephemeral_1h_input_tokens")),
	}
}

func claimsAnthropic(r *http.Request, format transcript.Format) bool {
	hasMarks := hasHeader(r, "Anthropic-Version", "Anthropic-Beta", "X-Api-Key") || hasAnthropicKey(r)
	return format == transcript.Anthropic || hasMarks && format != transcript.Gemini
}

// hasAnthropicKey checks both headers, since Claude Code sends both if it is given a key and a relay's token.
func hasAnthropicKey(r *http.Request) bool {
	key, token := r.Header.Get("X-Api-Key"), bearer(r)
	return strings.HasPrefix(cmp.Or(key, token), "sk-ant-") && strings.HasPrefix(cmp.Or(token, key), "sk-ant-")
}

func anthropicError(status int, message, _ string) any {
	return object{"type": "error", "error": object{"type": errorType(status), "message": message}}
}

func hasClaudeLogin(r *http.Request) bool {
	return strings.HasPrefix(bearer(r), "sk-ant-oat") || strings.HasPrefix(r.Header.Get("X-Api-Key"), "sk-ant-oat") ||
		strings.Contains(strings.Join(r.Header.Values("Anthropic-Beta"), ","), "oauth-")
}

// messagesForSummary leaves a tool_choice that forces no call. Changing it would lose the cache of the messages.
func messagesForSummary(body rawjson.Value, tokens int) rawjson.Value {
	if choice := body.Get("tool_choice").Get("type"); choice.Is(`"any"`) || choice.Is(`"tool"`) {
		body = body.Without("tool_choice")
	}
	body = withoutInner(without(body, "stop_sequences", "output_format"), "output_config", "format")
	return raise(body, tokens+count(body.Get("thinking").Get("budget_tokens")), "max_tokens")
}

func readMessagesEvent(event rawjson.Value, reply *Reply) {
	blocks := append(slices.Collect(event.Get("content").Elements()), event.Get("content_block"), event.Get("delta"))
	for _, block := range blocks {
		reply.Text += block.Get("text").Text()
		reply.CallsTool = reply.CallsTool || block.Get("type").Is(`"tool_use"`)
	}
	reply.noteEnd(event.Get("stop_reason"), event.Get("usage").Get("output_tokens"))
	reply.noteEnd(event.Get("delta").Get("stop_reason"), nil)
}
