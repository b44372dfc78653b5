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

func readAnthropicReply(body []byte) (reply, error) {
	var parsed struct {
		Content    *content `json:"content"`
		StopReason string   `json:"stop_reason"`
		Usage      struct {
			Input  int `json:"input_tokens"`
			Output int `json:"output_tokens"`
		} `json:"usage"`
	}
	if err := json.Unmarshal(body, &parsed); err != nil || parsed.Content == nil {
		return reply{}, errNotAReply
	}
	return reply{
		text: string(*parsed.Content), finish: parsed.StopReason,
		inputTokens: parsed.Usage.Input, outputTokens: parsed.Usage.Output,
	}, nil
}
