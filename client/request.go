package client

import (
	"time"

	"github.com/compactd/compactd/internal/events"
)

// Lane separates waiting agents from bulk work.
type Lane string

// The lanes.
const (
	LaneLive  Lane = "live"
	LaneBatch Lane = "batch"
)

// Request asks for one compaction. Transcript and Threshold are required.
type Request struct {
	// Transcript is the provider's own JSON: a message array, or a whole request body.
	Transcript []byte
	// Threshold is the size in tokens above which anything happens.
	Threshold int
	// Target is how far down to aim. The default is half the threshold.
	Target int
	// Format is "chat", "anthropic", "responses", "gemini" or "converse". It is detected when empty.
	Format string
	// Todos is the agent's task list. Nil means "read it from the transcript",
	// and an empty list means that nothing is open.
	Todos []Todo

	// ReportedTokens is the prompt size that the provider last reported for this
	// transcript. Leave it zero after a compaction, until the provider reports anew.
	ReportedTokens int
	// OverheadTokens are spent outside Transcript, such as on tool definitions.
	OverheadTokens int

	// JobID names the job: letters, digits, - and _. The default is a random id.
	// With an id of your own, submitting again is safe even after a crash.
	JobID string
	// Lane is [LaneLive] by default.
	Lane Lane
	// Attempt starts at 1. A higher one replaces a retryable result.
	Attempt int
	// Deadline is when a summary stops being worth its cost. The pre-pass runs regardless.
	Deadline time.Time
	// SessionID, AgentID and BatchID are for finding the job in traces.
	SessionID, AgentID, BatchID string

	Options Options
	// Summary answers the [Result.SummaryNeeded] of a request that was otherwise the same. It needs a new JobID.
	Summary string
}

// Todo is one item of a task list.
type Todo struct {
	ID      string `json:"id"`
	Content string `json:"content"`
	// Status is "pending", "in_progress", "completed" or "cancelled".
	Status string `json:"status"`
}

// Options is per-request policy. The zero value is the default of each.
type Options struct {
	// Rule is where the Skill Safety Rule goes: [PlaceSystem], [PlaceHandoff] or [PlaceOff].
	Rule string
	// Snapshot is where open todos go: [PlaceLast], [PlaceHandoff] or [PlaceOff].
	Snapshot string
	// Thinking is what happens to Anthropic's signed thinking after the first edit:
	// [ThinkingDrop], which current models need, or [ThinkingKeep], which older ones do.
	Thinking string
	// SkillTool names the agent's own skill tool, if compactd does not know it.
	// SkillArgument holds the skill's name; the default is the first text argument.
	SkillTool, SkillArgument string
	// KeepTools are tools whose results are never pruned.
	KeepTools []string
	// Focus is a topic that a summary should keep in the most detail.
	Focus string
	// Fallback set to [FallbackDigest] has code write the summary when no model can.
	Fallback string
	// Archive stores what is removed, for [Client.Recall] and [Client.Restore].
	Archive bool
	// Explain fills [Result.Blocks].
	Explain bool
	// Summarizer says who writes a summary: [SummarizerFleet],
	// [SummarizerCaller], [SummarizerAuto] or [SummarizerNone].
	Summarizer string
	// RecallTool or ShellTool names the tool with which the handoff tells the agent to search. The gateway sets them.
	RecallTool, ShellTool string
}

// Values of [Options.Summarizer]. Auto is the fleet's model if there is one, and otherwise the caller's.
const (
	SummarizerFleet  = "fleet"
	SummarizerCaller = "caller"
	SummarizerAuto   = "auto"
	SummarizerNone   = "none"
)

// FallbackDigest is a value of [Options.Fallback].
const FallbackDigest = "digest"

// Policies for signed thinking.
const (
	ThinkingDrop = "drop"
	ThinkingKeep = "keep"
)

// Places for the rule and the snapshot.
const (
	PlaceSystem  = "system"
	PlaceLast    = "last"
	PlaceHandoff = "handoff"
	PlaceOff     = "off"
)

// Digest identifies the transcript and the settings, as [Result.InputDigest] does.
func (r Request) Digest() string { return r.event().InputHash() }

// MarshalBinary returns the request as the body of an event, which leaves out JobID and Lane.
func (r Request) MarshalBinary() ([]byte, error) {
	event := r.event()
	if err := event.Validate(); err != nil {
		return nil, invalid(err)
	}
	return events.Msgpack.EncodeRequest(event)
}

func (r Request) event() *events.Request {
	event := &events.Request{
		Version: events.Version, Transcript: r.Transcript, Threshold: r.Threshold, Target: r.Target, Format: r.Format,
		ReportedTokens: r.ReportedTokens, OverheadTokens: r.OverheadTokens,
		Attempt: max(1, r.Attempt), Deadline: events.At(r.Deadline),
		SessionID: r.SessionID, AgentID: r.AgentID, BatchID: r.BatchID, Options: events.Options(r.Options),
		Summary: r.Summary,
	}
	if r.Todos != nil {
		event.Todos = make([]events.Todo, len(r.Todos))
	}
	for i, todo := range r.Todos {
		event.Todos[i] = events.Todo{ID: events.TodoID(todo.ID), Content: todo.Content, Status: todo.Status}
	}
	return event
}
