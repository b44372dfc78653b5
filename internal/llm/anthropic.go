package llm

import (
	"encoding/json"
	"net/http"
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

// cacheUsage counts the input that Anthropic leaves out of input_tokens. Gateways pass it on in OpenAI's format too.
type cacheUsage struct {
	Read    int `json:"cache_read_input_tokens"`
	Written int `json:"cache_creation_input_tokens"`
}

func (u cacheUsage) cached() int { return u.Read + u.Written }

func readAnthropicReply(body []byte) (reply, error) {
	var parsed struct {
		Content    *content `json:"content"`
		StopReason string   `json:"stop_reason"`
		Usage      struct {
			Input  int `json:"input_tokens"`
			Output int `json:"output_tokens"`
			cacheUsage
		} `json:"usage"`
	}
	if err := json.Unmarshal(body, &parsed); err != nil || parsed.Content == nil {
		return reply{}, errNotAReply
	}
	return reply{
		text: string(*parsed.Content), finish: parsed.StopReason,
		inputTokens: parsed.Usage.Input + parsed.Usage.cached(), outputTokens: parsed.Usage.Output,
	}, nil
}
