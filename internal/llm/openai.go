package llm

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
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
	if rawjson.Check(body) != nil {
		return reply{}, errNotAReply
	}
	choices := slices.Collect(rawjson.Trim(body).Get("choices").Elements())
	if len(choices) == 0 {
		return reply{}, errNotAReply
	}
	message, usage := choices[0].Get("message"), rawjson.Trim(body).Get("usage")
	input, output := count(usage, "prompt_tokens"), count(usage, "completion_tokens")
	// The total may count cached tokens that the prompt's count leaves out.
	inTotal := input + cachedInput(usage)
	// OpenAI's count includes the cached tokens. One that is smaller than they are cannot.
	if cached := max(count(usage.Get("prompt_tokens_details"), "cached_tokens"), cachedInput(usage)); cached > input {
		input += cached
	}
	if input > 0 { // some servers count hidden reasoning only in the total
		output = max(output, count(usage, "total_tokens")-max(input, inTotal))
	}
	return reply{
		text: textOf(message.Get("content")), finish: choices[0].Get("finish_reason").Text(),
		refused:     message.Get("refusal").Text() != "",
		callsTool:   len(slices.Collect(message.Get("tool_calls").Elements())) > 0,
		inputTokens: input, outputTokens: output,
	}, nil
}

// textOf reads content that is a string, or the text parts of a list.
func textOf(content rawjson.Value) string {
	var text strings.Builder
	for part := range content.Elements() {
		if part.Get("type").Is(`"text"`) {
			text.WriteString(part.Get("text").Text())
		}
	}
	return cmp.Or(content.Text(), text.String())
}

func count(usage rawjson.Value, name string) int {
	n, _ := strconv.Atoi(string(usage.Get(name))) // absent means none
	return n
}
