package llm

import (
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/events"
)

// Stop reasons, in lower case, as the providers and compatible servers name them.
var (
	normalStops   = strings.Fields("stop end_turn stop_sequence eos eos_token end complete completed finished")
	limitStops    = strings.Fields("length max_tokens max_output_tokens")
	windowStops   = strings.Fields("model_context_window_exceeded model_length")
	filteredStops = strings.Fields("content_filter content_filtered refusal safety recitation prohibited_content " +
		"blocklist guardrail_intervened sensitive")
)

var (
	// refusal only chooses the error's code. A refusal in other words is rejected too, as no summary.
	refusal = regexp.MustCompile(`(?i)^\W*(?:sorry\b|as an ai)|\bi(?:'|’| a)m (?:sorry|unable|not able|afraid)|` +
		`\bi (?:can(?:'|’|no)t|can not|won(?:'|’)t|will not|must decline|refuse|apologi[sz]e)`)
	// wrapper is the start of a page, of JSON or of a tool call, any of which can hold text with headings.
	wrapper = regexp.MustCompile(`(?i)^(?:<!doctype|<html|\[?\s*\{\s*"|\[tool_|` +
		`<[|｜]?(?:\w+:)?(?:tool|function|invoke))`)
)

// accept returns a reply's text, unless it must not become history.
func accept(p prompt, r reply) (string, *callError) {
	if sent := p.size(); inputWasCut(sent, r.inputTokens) {
		return "", failure(splitInput, events.LLMRejected,
			"the LLM read only %d of about %d tokens; raise its context size, or set --llm-window to its real window",
			r.inputTokens, sent)
	}
	if failed := checkStop(p, r); failed != nil {
		return "", failed
	}
	text := withoutReasoning(r.text)
	start := text[:min(len(text), 300)]
	switch {
	case loops(text):
		return "", failure(retry, events.LLMBadOutput,
			"the LLM wrote the same lines over and over; try again, or use another model")
	case !wrapper.MatchString(start) && isSummary(text, p.littleToSay):
		return text, nil
	case tooLong.MatchString(start): // some gateways pass an error on as the model's words
		return "", errTooLong(http.StatusOK)
	case refusal.MatchString(start):
		return "", errRefused()
	}
	return "", failure(retry, events.LLMBadOutput,
		"the LLM returned no summary with the requested sections; try again, or use another model")
}

// Output is what a model that another program has asked gave for a summary.
type Output struct {
	Text string
	// Finish is the provider's reason for stopping.
	Finish             string
	Refused, CallsTool bool
}

// Accept holds such an answer to the checks that a client's own replies pass. It returns the summary.
func Accept(a Output) (string, *events.Failure) {
	// No limit on the output is known, so none explains a missing reason for stopping.
	unlimited := prompt{maxTokens: math.MaxInt32}
	r := reply{text: a.Text, finish: a.Finish, refused: a.Refused, callsTool: a.CallsTool, outputIsEstimated: true}
	text, failed := accept(unlimited, r)
	if failed != nil {
		return "", failed.Failure
	}
	return text, nil
}

func checkStop(p prompt, r reply) *callError {
	stop := strings.ToLower(r.finish)
	switch {
	case r.refused, slices.Contains(filteredStops, stop):
		return errRefused()
	case slices.Contains(windowStops, stop), slices.Contains(limitStops, stop) && windowIsFull(p, r):
		return failure(splitInput, events.LLMBadOutput,
			"the summary was cut off by the model's window; set --llm-window to its real window")
	// Some compatible servers never give a reason. Their text counts as whole if it ends well short of the limit.
	case slices.Contains(limitStops, stop), stop == "" && r.outputTokens >= p.maxTokens*4/5:
		return failure(allowMore, events.LLMBadOutput,
			"the summary was cut off at the output limit; try again, or use a model that reasons less")
	case r.callsTool, stop != "" && !slices.Contains(normalStops, stop):
		return failure(retry, events.LLMBadOutput,
			"the LLM did not come to a normal stop; try again, or use another model")
	}
	return nil
}

// windowIsFull says whether an answer that was cut off ran into the model's window, and not into an output limit.
// llama.cpp and others give the same stop reason for both.
func windowIsFull(p prompt, r reply) bool {
	// A server can have an output limit of its own, below the one that was asked for.
	isRound := r.outputTokens%256 == 0 || r.outputTokens%500 == 0
	return !r.outputIsEstimated && r.outputTokens < p.maxTokens*4/5 && !isRound
}

// inputWasCut says whether a server read much less than was sent, as some do when a prompt exceeds their window.
func inputWasCut(sent, read int) bool {
	const (
		// A count below any real window is a placeholder, or what a server did not have in its cache.
		smallestWindow = 500
		// The instructions are the same in every request, so a server may leave them out as cached.
		cachedInstructions = 400
	)
	if read < smallestWindow {
		return false
	}
	missing := sent - read - cachedInstructions
	// Tokenizers differ, so a third must be missing. Less will do if the count is a usual window's size.
	for window := 2048; window < sent; window *= 2 {
		if window-8 <= read && read <= window {
			return missing > sent/20
		}
	}
	return missing > 0 && read < sent*2/3
}

func errRefused() *callError {
	return failure(giveUp, events.LLMRefused, "the LLM refused to summarize this transcript; use another model")
}
