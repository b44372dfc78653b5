package llm

import (
	"net/http"
	"testing"
)

func TestTheWordingsOfAnOverflow(t *testing.T) {
	for _, message := range []string{
		"Unable to submit request because the input token count is 9 but model only supports up to 8",
		"Request payload size exceeds the limit",
		"Too many input tokens. Max input tokens: 8",
		"too many total text bytes",
		"prompt tokens (9) exceed model maximum (8)",
		"prompt tokens (9) exceed customer model maximum (8)",
		"prompt token count of 9 exceeds the limit of 8",
		"Range of input length should be [1, 8]",
		"invalid params, context window exceeds limit",
		"Prompt exceeds max length",
		"Input length 9 exceeds the maximum allowed input length of 8",
		"`inputs` tokens + `max_new_tokens` must be <= 8",
		"Input tokens exceed the configured limit of 8 tokens",
		"too many tokens: the prompt cannot exceed 8",
	} {
		failure := `{"error":{"message":"` + message + `"}}`
		if !RefusesLength(http.StatusBadRequest, []byte(failure)) ||
			RefusesLength(http.StatusTooManyRequests, []byte(failure)) {
			t.Errorf("%q must be an overflow, except with 429", message)
		}
		stream := ": wait\n\ndata: " + failure + "\n\n"
		for status, body := range map[int]string{http.StatusBadRequest: failure, http.StatusOK: stream} {
			if classify(received{status: status, body: []byte(body)}).remedy != splitInput {
				t.Errorf("the summarizer does not send less after %d %q", status, body)
			}
		}
	}
}
