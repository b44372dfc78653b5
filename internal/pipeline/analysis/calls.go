package analysis

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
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
	// Index is the call's place in [Session.Calls], and Number its place in the whole session, from 1.
	Index, Number int
	// ArgumentsHash is equal for reads with one tool and the same arguments.
	ArgumentsHash uint64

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

// Reference names the call by its number, as "#14".
func (c *Call) Reference() string { return notes.Reference(c.Number, c.Number) }

// Outcome says how a call ended.
func (s *Session) Outcome(c *Call) toolcall.Outcome {
	if c.outcome == nil {
		c.outcome = new(s.judge(c))
	}
	return *c.outcome
}

func (s *Session) judge(c *Call) toolcall.Outcome {
	if hosted, found := c.Block.ProviderCall(); found && hosted.Answered {
		return toolcall.Judge(c.Use, toolcall.Result{Text: string(hosted.Result), IsError: hosted.Failed})
	}
	result := cmp.Or(c.FollowUp, c.Block.Pair)
	if result == nil {
		return toolcall.Outcome{Ending: toolcall.Unanswered}
	}
	outcome := toolcall.Judge(c.Use, toolcall.Result{
		Text:       string(s.Output(result)),
		IsError:    result.Failed,
		Running:    result.Running,
		ExitedWell: result.NoError && agents.FlagsExitCode(c.Tool),
	})
	// A line of a skill would pass for the skill, and the user's words are quoted whole elsewhere.
	if meaning := s.Of(result); meaning.Skill != nil || meaning.SharesSkills || meaning.Class == UserAnswer {
		outcome.Quote = ""
	}
	return outcome
}

// numberCalls gives each call its number, as the earlier handoff says.
func numberCalls(s *Session) {
	numbers := s.Previous.Log.Numbering.Numbers(len(s.Calls) + 1)
	for i, c := range s.Calls {
		c.Number = numbers[i]
	}
	s.NextCall = numbers[len(s.Calls)]
}

// CallNumberAfter returns the number of the first call after a block, which may not have been made yet.
func (s *Session) CallNumberAfter(b *transcript.Block) int {
	at, _ := slices.BinarySearchFunc(s.Calls, b.Index, func(c *Call, index int) int { return c.Block.Index - index })
	if at == len(s.Calls) {
		return s.NextCall
	}
	return s.Calls[at].Number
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
