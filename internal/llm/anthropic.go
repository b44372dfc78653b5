package llm

import (
	"net/http"

	"github.com/compactd/compactd/internal/rawjson"
)

func anthropic() provider {
	return provider{
		baseURL: "https://api.anthropic.com",
		path:    "v1/messages",
		authorize: func(header http.Header, key string) {
			header.Set("Anthropic-Version", "2023-06-01")
			if key != "" {
				header.Set("X-Api-Key", key)
			}
		},
		request: func(model string, p prompt, _ bool) any {
			return map[string]any{
				"model": model, "max_tokens": p.maxTokens, "system": p.system, "messages": []message{{"user", p.user}},
			}
		},
		reply: readAnthropicReply,
	}
}

// cachedInput counts the input that Anthropic leaves out of input_tokens. Gateways pass it on in OpenAI's format too.
func cachedInput(usage rawjson.Value) int {
	return count(usage, "cache_read_input_tokens") + count(usage, "cache_creation_input_tokens")
}

func readAnthropicReply(body []byte) (reply, error) {
	message := rawjson.Trim(body)
	if rawjson.Check(body) != nil || message.Get("content").IsNull() {
		return reply{}, errNotAReply
	}
	usage := message.Get("usage")
	return reply{
		text: textOf(message.Get("content")), finish: message.Get("stop_reason").Text(),
		inputTokens: count(usage, "input_tokens") + cachedInput(usage), outputTokens: count(usage, "output_tokens"),
	}, nil
}
