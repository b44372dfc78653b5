package llm

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

var errNotAReply = errors.New("not a reply")

func openAI() provider {
	return provider{
		baseURL: "https://api.openai.com/v1",
		path:    "chat/completions",
		authorize: func(header http.Header, key string) {
			if key != "" {
				header.Set("Authorization", "Bearer "+key)
			}
		},
		request: func(model string, p prompt, legacyLimit bool) any {
			limit := "max_completion_tokens"
			if legacyLimit {
				limit = "max_tokens"
			}
			return map[string]any{
				"model": model, limit: p.maxTokens, "messages": []message{{"system", p.system}, {"user", p.user}},
			}
		},
		reply: readOpenAIReply,
	}
}

func readOpenAIReply(body []byte) (reply, error) {
	var parsed struct {
		Choices []struct {
			Message struct {
				Content   content           `json:"content"`
				Refusal   string            `json:"refusal"`
				ToolCalls []json.RawMessage `json:"tool_calls"`
			} `json:"message"`
			FinishReason string `json:"finish_reason"`
		} `json:"choices"`
		Usage struct {
			Prompt     int `json:"prompt_tokens"`
			Completion int `json:"completion_tokens"`
			Total      int `json:"total_tokens"`
			Details    struct {
				Cached int `json:"cached_tokens"`
			} `json:"prompt_tokens_details"`
			cacheUsage
		} `json:"usage"`
	}
	if err := json.Unmarshal(body, &parsed); err != nil || len(parsed.Choices) == 0 {
		return reply{}, errNotAReply
	}
	choice := parsed.Choices[0]
	input := parsed.Usage.Prompt
	// OpenAI's count includes the cached tokens. One that is smaller than they are cannot.
	if cached := max(parsed.Usage.Details.Cached, parsed.Usage.cached()); cached > input {
		input += cached
	}
	output := parsed.Usage.Completion
	if input > 0 { // some servers count hidden reasoning only in the total
		// The total may also count cached tokens that the prompt's count leaves out.
		output = max(output, parsed.Usage.Total-max(input, parsed.Usage.Prompt+parsed.Usage.cached()))
	}
	return reply{
		text: string(choice.Message.Content), finish: choice.FinishReason, refused: choice.Message.Refusal != "",
		callsTool:   len(choice.Message.ToolCalls) > 0,
		inputTokens: input, outputTokens: output,
	}, nil
}

// content is a string, or the text parts of a list.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return err
}
