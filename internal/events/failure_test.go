package events_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAResultIsRetryableOnlyIfTimeAloneCouldMendIt(t *testing.T) {
	for retryable, codes := range map[bool][]events.Code{
		true: {
			events.LLMUnavailable, events.LLMRateLimited, events.LLMBadOutput, events.DeadlinePassed,
			events.PayloadMissing, events.InternalError, events.DeadLettered,
		},
		false: {
			events.InvalidEvent, events.UnsupportedVersion, events.InvalidTranscript, events.PromiseBroken,
			events.SystemPromptTooLarge, events.Irreducible, events.NoSummarizer,
			events.LLMRefused, events.LLMQuota, events.LLMAuth, events.LLMRejected,
		},
	} {
		for _, code := range codes {
			result := events.NewResult().Explain(events.Failed, events.Fail(code, "why: because"))
			Equal(t, string(code), result.Retryable, retryable)
			Equal(t, "the reason's code", events.CodeOf(result.Reason), code)
		}
	}
}

func TestAnErrorKeepsItsOwnCodeOrTakesTheFallback(t *testing.T) {
	for want, err := range map[string]error{
		"llm_auth: no key":     fmt.Errorf("call: %w", events.Fail(events.LLMAuth, "no key")),
		"internal_error: 100%": errors.New("100%"),
	} {
		Equal(t, "failure", events.AsFailure(err, events.InternalError).Error(), want)
	}
}
