package client

import (
	"strings"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
)

// Status is how a job ended.
type Status string

// The statuses. The first four mean that the transcript fits.
const (
	StatusUnchanged     Status = "unchanged"
	StatusPruned        Status = "pruned"
	StatusSummarized    Status = "summarized"
	StatusDigested      Status = "digested"
	StatusOverThreshold Status = "over_threshold"
	StatusFailed        Status = "failed"
)

// Result is the answer to one attempt at a job. As JSON it has the protocol's field names.
type Result struct {
	JobID  string `json:"job_id"`
	Status Status `json:"status"`
	// Reason is a stable code, a colon and a sentence, for the last two statuses.
	Reason string `json:"reason,omitempty"`
	// Retryable says whether a higher attempt could end differently.
	Retryable   bool   `json:"retryable"`
	Attempt     int    `json:"attempt"`
	InputDigest string `json:"input_digest"`
	// StoredAt is by the server's clock.
	StoredAt  time.Time `json:"-"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Format    string    `json:"format,omitempty"`

	// Transcript is the output, in the shape of the input. A failed job has none.
	Transcript   []byte `json:"-"`
	TokensBefore int    `json:"tokens_before"`
	TokensAfter  int    `json:"tokens_after"`
	// TargetMet is false when the output is above the target, so that the next compaction may come soon.
	TargetMet bool `json:"target_met"`
	// EstimateCorrected is true when reported or overhead tokens raised the estimate.
	EstimateCorrected bool `json:"estimate_corrected"`

	// LLMNeeded is true when the pre-pass was not enough and a summary could help.
	LLMNeeded       bool `json:"llm_needed"`
	LLMCalls        int  `json:"llm_calls"`
	LLMInputTokens  int  `json:"llm_input_tokens,omitempty"`
	LLMOutputTokens int  `json:"llm_output_tokens,omitempty"`
	// LLMError is why a needed summary was not had, in the form of Reason. The transcript may fit without it.
	LLMError string `json:"llm_error,omitempty"`
	// SummaryNeeded is set if [Options.Summarizer] leaves the summary to the caller, and one is needed.
	SummaryNeeded *SummaryNeeded `json:"summary_needed,omitempty"`

	Covers Covers `json:"covers"`
	// Thinking is the policy that was applied to signed thinking.
	Thinking string `json:"thinking,omitempty"`

	Skills []Skill `json:"skills"`
	Phases []Phase `json:"phases"`
	// Blocks is filled when [Options.Explain] asks for it.
	Blocks  []Block `json:"blocks,omitempty"`
	TraceID string  `json:"trace_id,omitempty"`
	// Span is the worker's, for a link to it. It is not valid if the worker records no traces.
	Span trace.SpanContext `json:"-"`
}

// SummaryNeeded asks for a summary, to be sent as [Request.Summary]. The result's transcript does without one.
type SummaryNeeded struct {
	// Messages counts the first messages, which it must cover.
	Messages int `json:"messages"`
	// Question is the user message that asks a model for it, after those messages or more.
	Question string `json:"question"`
	// Tokens is about how long it should be.
	Tokens int `json:"tokens"`
}

// Covers says which messages a result stands for; see [Result.Splice].
type Covers struct {
	// Messages counts them from the start of the list.
	Messages    int    `json:"messages"`
	Fingerprint string `json:"fingerprint"`
}

// Skill is the state of one skill, or of one file of a skill.
type Skill struct {
	Name string `json:"name"`
	// State is [SkillAvailable] or [SkillPruned].
	State string `json:"state"`
	File  string `json:"file,omitempty"`
	// Reload is the call that loads a pruned skill again.
	Reload string `json:"reload,omitempty"`
	// Needed marks a pruned skill that an open todo or the latest request depends on.
	Needed bool `json:"needed,omitempty"`
}

// The states of a skill.
const (
	SkillAvailable = "available"
	SkillPruned    = "pruned"
)

// Block says what became of one part of a message, in uncorrected tokens.
type Block struct {
	// Message counts from 1, and is 0 for a system prompt outside the list.
	Message int `json:"message"`
	// Kind is system, user, assistant, reasoning, call, result, skill or other.
	Kind         string `json:"kind"`
	Tool         string `json:"tool,omitempty"`
	Excerpt      string `json:"excerpt"`
	TokensBefore int    `json:"tokens_before"`
	TokensAfter  int    `json:"tokens_after"`
	// Phase is the last that changed it.
	Phase string `json:"phase,omitempty"`
}

// Phase reports one phase that ran.
type Phase struct {
	Name        string  `json:"name"`
	TokensAfter int     `json:"tokens_after"`
	MS          float64 `json:"ms"`
}

// Fits reports whether the transcript is at or below its threshold.
func (r *Result) Fits() bool { return r.Status != StatusOverThreshold && r.Status != StatusFailed }

// Code is the stable part of the reason, such as "llm_unavailable".
func (r *Result) Code() string { return string(events.CodeOf(r.Reason)) }

// err is the error that comes with a failed result.
func (r *Result) err() error {
	if r.Status != StatusFailed {
		return nil
	}
	switch events.Code(r.Code()) {
	case events.InvalidEvent, events.InvalidTranscript, events.UnsupportedVersion:
		return &marked{strings.TrimPrefix(r.Reason, r.Code()+": "), []error{ErrFailed, ErrInvalid}}
	}
	return &marked{r.Reason, []error{ErrFailed}}
}

func resultOf(jobID string, e *events.Result) *Result {
	return &Result{
		JobID: jobID, Status: Status(e.Status), Reason: e.Reason, Retryable: e.Retryable, Attempt: e.Attempt,
		InputDigest: e.InputDigest, ExpiresAt: e.ExpiresAt.Get(), Format: e.Format,
		Transcript: e.Transcript, TokensBefore: e.TokensBefore, TokensAfter: e.TokensAfter,
		TargetMet: e.TargetMet, EstimateCorrected: e.EstimateCorrected,
		LLMNeeded: e.LLMNeeded, LLMCalls: e.LLMCalls, LLMInputTokens: e.LLMInputTokens,
		LLMOutputTokens: e.LLMOutputTokens, LLMError: e.LLMError, SummaryNeeded: (*SummaryNeeded)(e.SummaryNeeded),
		Skills:  convert(e.Skills, func(s events.Skill) Skill { return Skill(s) }),
		Phases:  convert(e.Phases, func(p events.Phase) Phase { return Phase(p) }),
		Blocks:  convert(e.Blocks, func(b events.Block) Block { return Block(b) }),
		TraceID: e.TraceID, Covers: Covers(e.Covers), Thinking: e.Thinking,
	}
}

func convert[From, To any](values []From, to func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = to(value)
	}
	return converted
}
