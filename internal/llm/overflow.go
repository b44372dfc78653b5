package llm

import (
	"net/http"
	"regexp"
	"strings"
)

// tooLong matches the wordings in which servers refuse a prompt for its length.
var tooLong = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`context_length_exceeded`,
	`(?:prompt|input) (?:is )?too long`,
	`maximum (?:context|prompt|model|allowed input) length`,
	`exceeds? (?:the )?(?:available )?context (?:size|limit|window|length)`,
	`context ?window ?exceed`,
	`input token count.{0,40}exceeds`,
	`(?:greater|longer) than the (?:model's )?context length`,
	`exceeded model token limit`,
	`reduce the length`,
	`request[ _](?:is )?too[ _]large`,
	`but model only supports up to`,               // Vertex
	`payload size exceeds`,                        // Gemini
	`too many (?:input )?tokens`,                  // Bedrock and Cohere
	`too many total text bytes`,                   // Bedrock
	`exceeds? (?:customer )?model maximum`,        // Bedrock Mantle
	`exceeds the limit of \d`,                     // Copilot
	`range of input length`,                       // DashScope
	`exceeds max length`,                          // Z.ai
	`max_new_tokens.{0,10}must be (?:<|\\u003c)=`, // Text Generation Inference
	`exceeds? the configured limit`,               // OpenAI, behind a relay that drops the code
}, "|"))

// tooLargeForAnyMinute matches a request that alone exceeds a rate limit, so that waiting does not help.
var tooLargeForAnyMinute = regexp.MustCompile(`(?i)request[ _]too[ _]large|context_length_exceeded`)

// RefusesLength reports whether a provider's error is about the size of the prompt.
func RefusesLength(status int, body []byte) bool {
	if status == http.StatusTooManyRequests {
		// Advice to send less comes with ordinary rate limits too, which only waiting mends.
		return tooLargeForAnyMinute.Match(body)
	}
	return status == http.StatusRequestEntityTooLarge || tooLong.Match(body)
}
