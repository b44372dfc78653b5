package pipeline

import (
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
)

// How a stub or a list entry says that a call ended.
const (
	endedWell   = "ok"
	endedDone   = "done"
	endedBadly  = "FAILED"
	endedUnseen = "no result"
)

// outcome is how a call ended, in a line.
type outcome struct {
	failed bool
	text   string
}

// outcomeOf reads a call's result, once.
func (s *survey) outcomeOf(c *call) *outcome {
	if c.outcome != nil {
		return c.outcome
	}
	c.outcome = &outcome{text: endedUnseen}
	result := c.block.Pair
	if result == nil {
		return c.outcome
	}
	// A file may well begin with the word "error", so a long read did not fail.
	const longestReadError = 2000
	if c.Effect == agents.Read && result.Chars >= longestReadError && !result.Failed {
		c.outcome.text = endedWell
		return c.outcome
	}
	text := s.text(result)
	if recorded, ok := notes.ReadStub(text); ok {
		*c.outcome = outcome{failed: strings.HasPrefix(recorded, endedBadly), text: recorded}
		return c.outcome
	}
	c.outcome.failed = result.Failed || (c.Effect != agents.Read || len(text) < longestReadError) && failed(text, c.Effect != agents.Act && c.Effect != agents.Delegate)
	switch {
	case c.outcome.failed:
		c.outcome.text = endedBadly + ": " + failureLines(text)
	case c.Effect == agents.Act, c.Effect == agents.Delegate:
		c.outcome.text = endedDone + ", do not repeat: " + receipt(text)
	case c.Effect == agents.Run:
		c.outcome.text = strings.TrimSuffix(endedDone+": "+lastLine(text), ": ")
	case c.Effect == agents.Write:
		c.outcome.text = endedDone
	default:
		c.outcome.text = endedWell
	}
	return c.outcome
}

// resolved reports whether the same call was made again later, which makes its failure old news.
func (c *call) resolved() bool { return c.repeat != nil && c.repeat.block.Pair != nil }
