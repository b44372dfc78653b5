package events

// Result is the answer to one attempt at a job.
type Result struct {
	Version int    `json:"version"`
	Status  string `json:"status"`
	// Reason is a code, a colon and a sentence; see [Failure].
	Reason      string `json:"reason,omitempty"`
	Retryable   bool   `json:"retryable"`
	Attempt     int    `json:"attempt"`
	InputDigest string `json:"input_digest"`
	ExpiresAt   *Time  `json:"expires_at,omitempty"`
	Format      string `json:"format,omitempty"`
	// SessionID is the event's. By it an operator can delete what a session has stored.
	SessionID string `json:"session_id,omitempty"`

	TokensBefore int  `json:"tokens_before"`
	TokensAfter  int  `json:"tokens_after"`
	TargetMet    bool `json:"target_met"`
	// EstimateCorrected is true when reported or overhead tokens raised the estimate.
	EstimateCorrected bool `json:"estimate_corrected"`

	// LLMNeeded is true when the pre-pass was not enough and a summary could help.
	LLMNeeded       bool `json:"llm_needed"`
	LLMCalls        int  `json:"llm_calls"`
	LLMInputTokens  int  `json:"llm_input_tokens,omitempty"`
	LLMOutputTokens int  `json:"llm_output_tokens,omitempty"`
	// LLMError is why a needed summary was not had, even if the transcript fits without it.
	LLMError string `json:"llm_error,omitempty"`
	// SummaryNeeded is set if the caller has offered to get a summary, and one is needed.
	SummaryNeeded *SummaryNeeded `json:"summary_needed,omitempty"`

	Covers Covers `json:"covers"`
	// Thinking is the policy that was applied to signed thinking, which a splice must apply too.
	Thinking string `json:"thinking,omitempty"`

	Skills     []Skill `json:"skills"`
	Phases     []Phase `json:"phases"`
	Blocks     []Block `json:"blocks,omitempty"`
	TraceID    string  `json:"trace_id,omitempty"`
	Transcript []byte  `json:"-" msgpack:"transcript,omitempty"`
}

// SummaryNeeded asks the caller for a summary. The result's transcript is what to use until there is one.
type SummaryNeeded struct {
	// Messages counts the first messages, which it must cover.
	Messages int `json:"messages"`
	// Question is the user message that asks a model for it, after those messages or more.
	Question string `json:"question"`
	// Tokens is about how long it should be.
	Tokens int `json:"tokens"`
}

// Covers says which messages the output stands for: the first so many, with this fingerprint.
type Covers struct {
	Messages    int    `json:"messages"`
	Fingerprint string `json:"fingerprint"`
}

// Values of [Result.Status].
const (
	Unchanged     = "unchanged"
	Pruned        = "pruned"
	Summarized    = "summarized"
	Digested      = "digested"
	OverThreshold = "over_threshold"
	Failed        = "failed"
)

// Skill is the state of one skill, or of one file of a skill.
type Skill struct {
	Name  string `json:"name"`
	State string `json:"state"`
	File  string `json:"file,omitempty"`
	// Reload is the call that loads a pruned skill again.
	Reload string `json:"reload,omitempty"`
	// Needed marks a pruned skill that an open todo or the latest request depends on.
	Needed bool `json:"needed,omitempty"`
}

// Values of [Skill.State].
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

// NewResult returns a result with no status yet.
func NewResult() *Result {
	return &Result{Version: Version, Attempt: 1, Skills: []Skill{}, Phases: []Phase{}}
}

// Explain gives the result a status that needs a reason, and that reason.
func (r *Result) Explain(status string, why *Failure) *Result {
	r.Status = status
	r.Reason = why.Error()
	r.Retryable = why.Retryable()
	return r
}
