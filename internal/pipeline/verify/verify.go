// Package verify checks an output against its input, so that a bug in a phase
// ends in a failed job and never in a damaged transcript.
package verify

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// Allowed says which losses were meant.
type Allowed struct {
	// Summary is true when a summary stands for the older turns.
	Summary bool
	// Omitted reports whether there was no room to quote one of the user's messages beside that summary.
	Omitted func(analysis.Passage) bool
}

// Check returns the promises that the output breaks. The output must have been parsed afresh from its bytes.
// Now shows the edits that were meant.
func Check(input, output *analysis.Session, now *transcript.View, allowed Allowed) error {
	if err := checkFlaws(input, output); err != nil {
		return err
	}
	return errors.Join(
		checkImmutable(input, output),
		checkPinned(input, output, now),
		checkWords(input, output, now),
		checkPassages(input, output, allowed),
		checkRounds(input, now),
		checkSkills(input, output),
		checkTodos(input, output),
	)
}

// checkFlaws allows the flaws that the input came with, and no more.
func checkFlaws(input, output *analysis.Session) error {
	for _, flaw := range slices.Sorted(maps.Keys(output.Flaws)) {
		if output.Flaws[flaw] > input.Flaws[flaw] {
			return fmt.Errorf("it adds %s", flaw)
		}
	}
	return nil
}

// isImmutable reports whether a block may only be kept as it is, or removed.
func isImmutable(b *transcript.Block) bool {
	switch b.Kind {
	case transcript.Text, transcript.Result, transcript.Media:
		return false
	case transcript.Reasoning:
		return b.Chars > 0
	}
	return true
}

// checkImmutable requires calls, reasoning and opaque blocks to be the input's, in
// order, and those that may never leave to be there.
func checkImmutable(input, output *analysis.Session) error {
	lastRound := input.FirstRow(input.LastRound())
	written := slices.DeleteFunc(slices.Clone(output.Transcript.Blocks), func(b *transcript.Block) bool {
		return !isImmutable(b)
	})
	// From the end, so that a waiting call is matched before an older twin of it.
	for _, b := range slices.Backward(input.Transcript.Blocks) {
		last := len(written) - 1
		switch {
		case !isImmutable(b):
		case last >= 0 && isSame(written[last], b):
			written = written[:last]
		case b.Kind == transcript.Anchor, b.Kind == transcript.Call && b.Row.Index >= lastRound:
			return fmt.Errorf("it lost the %s of message %d", b.Kind, b.Row.Index+1)
		}
	}
	if len(written) > 0 {
		return errors.New("it rewrote a call or reasoning")
	}
	return nil
}

func isSame(a, b *transcript.Block) bool {
	return a.Hash == b.Hash && a.Tool == b.Tool && a.Kind == b.Kind
}

// checkPinned requires the blocks that carry state, and those of unknown types, to be there
// unchanged and in order. It also requires each call that stays to keep the reasoning that it needs.
func checkPinned(input, output *analysis.Session, now *transcript.View) error {
	rest := output.Transcript.Blocks
	for _, b := range input.Transcript.Blocks {
		// System messages that had to merge may have joined their texts, which checkWords looks for.
		if !b.Pinned || b.IsText(transcript.RoleSystem) {
			continue
		}
		at := slices.IndexFunc(rest, func(other *transcript.Block) bool { return isSame(b, other) })
		if at < 0 {
			return fmt.Errorf("it lost or moved an item of message %d that must stay", b.Row.Index+1)
		}
		rest = rest[at+1:]
	}
	for round := range input.Rounds() {
		lostReasoning := input.Holds(round, func(b *transcript.Block) bool { return now.Requires(b) && now.Removed(b) })
		keptCall := input.Holds(round, func(b *transcript.Block) bool {
			return (b.Kind == transcript.Call || b.Kind == transcript.Opaque) && now.Stays(b)
		})
		if lostReasoning && keptCall {
			return fmt.Errorf("it kept a call of message %d without the reasoning that it needs",
				input.FirstRow(round)+1)
		}
	}
	return nil
}

// checkRounds requires the words that announce a call to have left with it.
func checkRounds(input *analysis.Session, now *transcript.View) error {
	for round := range input.Rounds() {
		var calls, keptCalls, keptWords int
		for _, b := range input.Round(round) {
			switch {
			case b.Kind == transcript.Call && now.Removed(b):
				// The snapshot speaks for a todo call, which may leave alone.
				if !input.Of(b).Call.UpdatesTodos {
					calls++
				}
			case b.Kind == transcript.Call:
				keptCalls++
			case b.IsText(transcript.RoleAssistant) && now.Stays(b) && !b.Blank() && !b.Pinned:
				keptWords++
			}
		}
		if calls > 0 && keptCalls == 0 && keptWords > 0 {
			return fmt.Errorf("it kept the words of message %d without their call", input.FirstRow(round)+1)
		}
	}
	return nil
}

// checkWords requires the system prompt and the latest request to be there
// byte for byte, and so all that stays in the dialogue. What left is for checkPassages.
func checkWords(input, output *analysis.Session, now *transcript.View) error {
	var cursors [transcript.RoleTool + 1]cursor
	for _, b := range input.Transcript.Blocks {
		meaning := input.Of(b)
		spoken := meaning.Class == analysis.UserWords || b.Row.Role == transcript.RoleAssistant
		isSystem := b.Row.Role == transcript.RoleSystem && !meaning.Outdated
		required := isSystem || spoken && (now.Stays(b) || b.Row == input.Request)
		if b.Kind != transcript.Text || !required || b.Blank() {
			continue
		}
		if !cursors[b.Row.Role].advancePast(b, output.Transcript.Blocks) {
			return fmt.Errorf("it lost the text of message %d", b.Row.Index+1)
		}
	}
	return nil
}

// cursor is a place in the text that one role has in the output.
type cursor struct {
	// rest is what remains of the block before the next.
	rest []byte
	next int
}

// advancePast moves on to the end of a block's text, and reports false if that is nowhere ahead.
func (c *cursor) advancePast(wanted *transcript.Block, output []*transcript.Block) bool {
	for {
		var found bool
		_, c.rest, found = bytes.Cut(c.rest, wanted.Escaped().Inner())
		if found || c.next == len(output) {
			return found
		}
		if b := output[c.next]; b.IsText(wanted.Row.Role) {
			c.rest = b.Escaped().Inner()
		}
		c.next++
	}
}

func checkSkills(input, output *analysis.Session) error {
	for _, skill := range input.Skills {
		after := output.FindSkill(skill.Skill)
		if after == nil || !after.WasAvailable() && len(after.Markers) == 0 && !after.MarkedInHandoff {
			return errors.New("it lost a skill and left no marker")
		}
	}
	return nil
}

func checkTodos(input, output *analysis.Session) error {
	if input.Options.Snapshot == events.Off || len(input.Todos.Open) == 0 {
		return nil
	}
	// A line of a todo may have been indented so as not to end the snapshot.
	same := func(a, b events.Todo) bool { return slices.Equal(strings.Fields(a.Content), strings.Fields(b.Content)) }
	if !slices.EqualFunc(input.Todos.Open, output.Todos.Snapshot, same) {
		return errors.New("it lost an open todo")
	}
	return nil
}
