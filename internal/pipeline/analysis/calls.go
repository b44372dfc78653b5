package analysis

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// Call is a tool call, with what it does.
type Call struct {
	toolcall.Use
	// Block is opaque for a tool that the provider ran.
	Block *transcript.Block
	Tool  string
	// FollowUp is the last of its later results, if its first said that it was still running.
	FollowUp *transcript.Block
	// UpdatesTodos is true when the call, or a call in its script, is to a todo tool.
	UpdatesTodos bool
	// Index is the call's place in [Session.Calls].
	Index int
	// ArgumentsHash is equal for reads with one tool and the same arguments.
	ArgumentsHash uint64

	// retried is true when a later call of the same tool on the same subject was answered.
	retried bool
	outcome *toolcall.Outcome
	label   string
}

// Label says which tool ran on what.
func (c *Call) Label() string {
	if c.label == "" {
		c.label = c.Use.Label(c.Tool)
	}
	return c.label
}

// Outcome says how a call ended. A failure that the agent has retried since keeps only its first line.
func (s *Session) Outcome(c *Call) toolcall.Outcome {
	if c.outcome == nil {
		outcome := s.judge(c)
		if c.retried {
			outcome = outcome.Brief()
		}
		c.outcome = &outcome
	}
	return *c.outcome
}

func (s *Session) judge(c *Call) toolcall.Outcome {
	if hosted, found := c.Block.ProviderCall(); found && hosted.Answered {
		return toolcall.Judge(c.Use, toolcall.Result{Text: hosted.Result, IsError: hosted.Failed})
	}
	result := cmp.Or(c.FollowUp, c.Block.Pair)
	if result == nil {
		return toolcall.Unanswered()
	}
	return toolcall.Judge(c.Use, toolcall.Result{
		Text:       s.Output(result),
		IsError:    result.Failed,
		Running:    result.Running,
		Completed:  result.Completed,
		ExitedWell: result.NoError && agents.FlagsExitCode(c.Tool),
	})
}

func linkRetries(calls []*Call) {
	type key struct{ tool, subject string }
	nextIsAnswered := make(map[key]bool, len(calls))
	for _, c := range slices.Backward(calls) {
		same := key{c.Tool, c.Subject}
		c.retried = nextIsAnswered[same]
		nextIsAnswered[same] = c.Block.Pair != nil
	}
}

// hashArguments hashes a call, whatever the order and spacing of its arguments.
func hashArguments(tool string, args rawjson.Value) uint64 {
	hash := xxhash.Sum64String(tool)
	if !args.IsObject() {
		return hash + xxhash.Sum64(args)
	}
	var buffer [256]byte
	for name, value := range args.Members() {
		hash += xxhash.Sum64(value.AppendCompact(append(buffer[:0], name...)))
	}
	return hash
}
