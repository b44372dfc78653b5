package events

import (
	"errors"
	"fmt"
	"strings"
)

// Code is the stable part of a result's reason.
type Code string

// Why a job failed.
const (
	InvalidEvent       Code = "invalid_event"
	UnsupportedVersion Code = "unsupported_version"
	InvalidTranscript  Code = "invalid_transcript"
	PayloadMissing     Code = "payload_missing"
	PromiseBroken      Code = "promise_broken"
	InternalError      Code = "internal_error"
	DeadLettered       Code = "dead_lettered"
	StorageFull        Code = "storage_full"
	QueueError         Code = "queue_error"
)

// Why a transcript is still above its threshold.
const (
	SystemPromptTooLarge Code = "system_prompt_too_large"
	Irreducible          Code = "irreducible"
	NoSummarizer         Code = "no_summarizer"
	DeadlinePassed       Code = "deadline_passed"
	LLMUnavailable       Code = "llm_unavailable"
	LLMRateLimited       Code = "llm_rate_limited"
	LLMBadOutput         Code = "llm_bad_output"
	LLMRefused           Code = "llm_refused"
	LLMQuota             Code = "llm_quota"
	LLMAuth              Code = "llm_auth"
	LLMRejected          Code = "llm_rejected"
)

// Failure is an error that a result can carry. Its message never quotes a transcript's text.
type Failure struct {
	Code    Code
	Message string
}

// Fail returns a Failure. The message should name the cause and say what to do.
func Fail(code Code, format string, args ...any) *Failure {
	return &Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string { return string(f.Code) + ": " + f.Message }

// Retryable reports whether a higher attempt could end differently with nothing else changed.
func (f *Failure) Retryable() bool {
	switch f.Code {
	case LLMUnavailable, LLMRateLimited, LLMBadOutput, DeadlinePassed, PayloadMissing, InternalError, DeadLettered,
		StorageFull, QueueError:
		return true
	}
	return false
}

// AsFailure returns the Failure in err, or err as a Failure with the fallback code.
func AsFailure(err error, fallback Code) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	return Fail(fallback, "%v", err)
}

// CodeOf returns the code that a reason starts with.
func CodeOf(reason string) Code {
	code, _, _ := strings.Cut(reason, ":")
	return Code(code)
}
