package llm

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/compactd/compactd/internal/events"
)

// remedy is what to do about a failed call.
type remedy uint8

const (
	giveUp        remedy = iota
	retry                // send the same request after a pause
	splitInput           // send less in each request
	swapLimitName        // use the other of max_tokens and max_completion_tokens
	lowerLimit           // ask for fewer output tokens
	allowMore            // allow more output tokens, and ask for a shorter text
)

// callError is a failed call. A provider's own message can echo the transcript
// or the key, so it is only matched against and never passed on.
type callError struct {
	*events.Failure
	remedy remedy
	// after is how long the provider asked us to wait.
	after time.Duration
	// crowded says that the job's other requests may be the cause.
	crowded bool
}

func (e *callError) Unwrap() error { return e.Failure }

func failure(r remedy, code events.Code, format string, args ...any) *callError {
	return &callError{Failure: events.Fail(code, format, args...), remedy: r}
}

// classify names the failure in an error response, or in a 200 that holds no reply.
func classify(response received) *callError {
	status := response.status
	body := response.body
	if status == http.StatusOK {
		// Relays pass a failure on inside a 200, some of them as a stream.
		for _, event := range Events(body) {
			if inner, failure := FailureIn(event); failure != nil {
				status, body = inner, failure
			}
		}
	}
	text := strings.ToLower(string(body[:min(len(body), 4096)]))
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
	}

	var e *callError
	switch {
	case status == http.StatusPaymentRequired,
		says("insufficient_quota", "spend limit", "spending limit", "spend_limit", "credit balance", "usage limits"):
		e = failure(giveUp, events.LLMQuota,
			"the LLM account is out of quota or over its spend limit (HTTP %d); check its billing", status)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		e = failure(giveUp, events.LLMAuth,
			"the LLM refused the key (HTTP %d); check COMPACTD_LLM_API_KEY on the worker", status)
	case status == http.StatusNotFound:
		e = failure(giveUp, events.LLMRejected,
			"the LLM has no such model or endpoint (HTTP 404); check --llm-model and --llm-base-url")
	// Waiting does not help a request that alone exceeds the limit for a minute.
	case status == http.StatusTooManyRequests &&
		!says("request too large", "request_too_large", "context_length_exceeded", "too long", "context length"):
		e = failure(retry, events.LLMRateLimited,
			"the LLM is rate limiting (HTTP 429); submit a higher attempt later, or lower --llm-slots")
	case status == http.StatusRequestEntityTooLarge, tooLong.Match(body):
		e = errTooLong(status)
	// llama.cpp says this when requests that each fit have filled the window that they share.
	case says("context size has been exceeded"):
		e = errCrowded("the LLM's window is full of other requests (HTTP %d); "+
			"submit a higher attempt later, or lower --llm-slots", status)
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500:
		e = failure(retry, events.LLMUnavailable,
			"the LLM is unavailable (HTTP %d); submit a higher attempt later", status)
	case status == http.StatusOK:
		e = failure(retry, events.LLMBadOutput,
			"the LLM answered 200 with an error or a page, not a reply; check --llm-base-url and --llm-provider")
	case says("max_tokens", "max_completion_tokens") &&
		says("too large", "maximum allowed", "at most", "less than or equal", "valid range"):
		e = failure(lowerLimit, events.LLMRejected,
			"the LLM refused the output limit as too high (HTTP %d); use a model that can write more", status)
	case says("max_tokens", "max_completion_tokens"):
		e = failure(swapLimitName, events.LLMRejected,
			"the LLM refused both max_tokens and max_completion_tokens (HTTP %d); use another server", status)
	case says("content_filter", "content_policy"):
		e = errRefused()
	default:
		e = failure(giveUp, events.LLMRejected,
			"the LLM rejected the request (HTTP %d); check --llm-provider, --llm-base-url and --llm-model", status)
	}
	e.after = retryAfter(response.header)
	return e
}

func retryAfter(header http.Header) time.Duration {
	const longest = 24 * time.Hour
	number := func(name string, unit time.Duration) (time.Duration, bool) {
		n, err := strconv.ParseFloat(header.Get(name), 64)
		return time.Duration(min(n*float64(unit), float64(longest))), err == nil && n >= 0
	}
	if wait, ok := number("Retry-After-Ms", time.Millisecond); ok {
		return wait
	}
	if wait, ok := number("Retry-After", time.Second); ok {
		return wait
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	return 0
}

func errCrowded(format string, args ...any) *callError {
	e := failure(retry, events.LLMUnavailable, format, args...)
	e.crowded = true
	return e
}

func errTooLong(status int) *callError {
	return failure(splitInput, events.LLMRejected,
		"the LLM found even a small part too long (HTTP %d); set --llm-window to its real window", status)
}
