// Package events is the wire contract between agents and workers: the event,
// the result, their two encodings, the subjects and the limits.
//
// Everything here is public protocol. Fields may be added, never changed.
package events

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// Version is the only version of the contract so far.
const Version = 1

// Limits on an event.
const (
	// MaxFieldBytes bounds all fields of an event together, the transcript apart.
	MaxFieldBytes = 4 << 20
	// MaxBodyBytes bounds a decoded event or result.
	MaxBodyBytes = 128<<20 + MaxFieldBytes
	// MaxTokens bounds every token count, so that arithmetic on them cannot overflow.
	MaxTokens = 1<<31 - 1
	// MaxLabelBytes bounds the ids that are copied into spans and logs.
	MaxLabelBytes = 256
	// MaxFocusBytes bounds the focus, which goes into every request to the summarizer.
	MaxFocusBytes = 1000
)

// Request is the event that an agent publishes when it crosses its threshold.
type Request struct {
	Version    int    `json:"version"`
	Transcript []byte `json:"-" msgpack:"transcript"`
	Threshold  int    `json:"threshold"`
	Target     int    `json:"target,omitempty"`
	Format     string `json:"format,omitempty"`
	// Todos is nil when the transcript should be asked, and empty when nothing is open.
	Todos          []Todo  `json:"todos"`
	SessionID      string  `json:"session_id,omitempty"`
	AgentID        string  `json:"agent_id,omitempty"`
	BatchID        string  `json:"batch_id,omitempty"`
	ReportedTokens int     `json:"reported_tokens,omitempty"`
	OverheadTokens int     `json:"overhead_tokens,omitempty"`
	Attempt        int     `json:"attempt,omitempty"`
	Deadline       *Time   `json:"deadline,omitempty"`
	Options        Options `json:"options"`
	// Summary is the text that an earlier result for this same event asked for; see [Result.SummaryNeeded].
	Summary string `json:"summary,omitempty"`
}

// Todo is one item of an agent's task list.
type Todo struct {
	ID      TodoID `json:"id"`
	Content string `json:"content"`
	Status  string `json:"status"`
}

// Options is per-request policy. The zero value is the default of each.
type Options struct {
	Rule          string   `json:"rule,omitempty"`
	Snapshot      string   `json:"snapshot,omitempty"`
	Thinking      string   `json:"thinking,omitempty"`
	SkillTool     string   `json:"skill_tool,omitempty"`
	SkillArgument string   `json:"skill_argument,omitempty"`
	KeepTools     []string `json:"keep_tools,omitempty"`
	Focus         string   `json:"focus,omitempty"`
	Fallback      string   `json:"fallback,omitempty"`
	Archive       bool     `json:"archive,omitempty"`
	Explain       bool     `json:"explain,omitempty"`
	Summarizer    string   `json:"summarizer,omitempty"`
	RecallTool    string   `json:"recall_tool,omitempty"`
	ShellTool     string   `json:"shell_tool,omitempty"`
}

// Values of [Options].
const (
	InSystem  = "system"
	InHandoff = "handoff"
	Last      = "last"
	Off       = "off"

	ThinkingDrop = "drop"
	ThinkingKeep = "keep"

	FallbackNone   = "none"
	FallbackDigest = "digest"

	// ByAuto is the fleet's model if there is one, and otherwise the caller's.
	ByFleet  = "fleet"
	ByAuto   = "auto"
	ByCaller = "caller"
	ByNone   = "none"
)

// EffectiveTarget is the target, or its default of half the threshold.
func (r *Request) EffectiveTarget() int {
	if r.Target > 0 {
		return r.Target
	}
	return max(1, r.Threshold/2)
}

// Validate returns a [*Failure] that names the first field in error.
func (r *Request) Validate() error {
	switch {
	case r.Version != Version:
		return unsupported(r.Version)
	case len(rawjson.Trim(r.Transcript)) == 0:
		return Fail(InvalidEvent, "the transcript is empty; send the provider's message array or request body")
	case r.Threshold <= 0:
		return Fail(InvalidEvent, "threshold is %d; it must be a positive number of tokens", r.Threshold)
	case r.Target > r.Threshold:
		return Fail(InvalidEvent,
			"target %d is above the threshold %d; lower it, or leave it out for half the threshold",
			r.Target, r.Threshold)
	case max(len(r.SessionID), len(r.AgentID), len(r.BatchID)) > MaxLabelBytes:
		return Fail(InvalidEvent, "session_id, agent_id and batch_id may each be %d bytes at most", MaxLabelBytes)
	}
	for _, n := range []struct {
		name  string
		value int
	}{
		{"threshold", r.Threshold}, {"target", r.Target}, {"attempt", r.Attempt},
		{"reported_tokens", r.ReportedTokens}, {"overhead_tokens", r.OverheadTokens},
	} {
		if n.value < 0 || n.value > MaxTokens {
			return Fail(InvalidEvent, "%s is %d; it must be between 0 and %d", n.name, n.value, MaxTokens)
		}
	}
	for i, todo := range r.Todos {
		if strings.TrimSpace(todo.Content) == "" {
			return Fail(InvalidEvent, "todo %d has no content", i+1)
		}
	}
	return r.Options.validate()
}

var toolName = regexp.MustCompile(`^[\w.:-]{0,128}$`)

// IsToolName reports whether a name may stand in a handoff as that of a tool.
func IsToolName(name string) bool { return toolName.MatchString(name) }

// UsesFleet reports whether the fleet's model may write a summary.
func (o *Options) UsesFleet() bool { return o.Summarizer != ByCaller && o.Summarizer != ByNone }

// UsesCaller reports whether the caller offers to get a summary.
func (o *Options) UsesCaller() bool { return o.Summarizer == ByCaller || o.Summarizer == ByAuto }

func (o *Options) validate() error {
	if len(o.Focus) > MaxFocusBytes {
		return Fail(InvalidEvent, "options.focus may be %d bytes at most", MaxFocusBytes)
	}
	if !IsToolName(o.RecallTool) || !IsToolName(o.ShellTool) {
		return Fail(InvalidEvent, "options.recall_tool and options.shell_tool must be names of tools")
	}
	for _, option := range []struct {
		name, value string
		allowed     []string
	}{
		{"rule", o.Rule, []string{InSystem, InHandoff, Off}},
		{"snapshot", o.Snapshot, []string{Last, InHandoff, Off}},
		{"thinking", o.Thinking, []string{ThinkingDrop, ThinkingKeep}},
		{"fallback", o.Fallback, []string{FallbackNone, FallbackDigest}},
		{"summarizer", o.Summarizer, []string{ByFleet, ByAuto, ByCaller, ByNone}},
	} {
		if option.value != "" && !slices.Contains(option.allowed, option.value) {
			return Fail(InvalidEvent, "options.%s is %.32q; use one of %s", option.name,
				option.value, strings.Join(option.allowed, ", "))
		}
	}
	return nil
}

func unsupported(version int) error {
	if version == 0 {
		return Fail(UnsupportedVersion, `"version" is missing; set it to %d`, Version)
	}
	return Fail(UnsupportedVersion, "version %d is unknown; this release reads version %d", version, Version)
}

// InputHash identifies the transcript and the settings that shape its result. The
// attempt, the deadline and the ids are left out. The protocol calls it input_digest.
func (r *Request) InputHash() string {
	settings := Request{
		Threshold: r.Threshold, Target: r.EffectiveTarget(), Format: r.Format, Todos: r.Todos,
		ReportedTokens: r.ReportedTokens, OverheadTokens: r.OverheadTokens, Options: r.Options,
		Summary: r.Summary,
	}
	hash := sha256.New()
	// A hash accepts every write, and these fields always encode.
	_ = json.NewEncoder(hash).Encode(settings)
	_, _ = hash.Write(rawjson.Trim(r.Transcript))
	return hex.EncodeToString(hash.Sum(nil))
}
