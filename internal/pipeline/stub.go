package pipeline

import (
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// minSaving is the fewest tokens that are worth a result's text.
const minSaving = 16

// prunable reports whether a block is output that still has its text, and enough of it to matter.
func (j *job) prunable(b *transcript.Block) bool {
	const bulkyMachineText = 200
	if it := j.items[b.Index]; it.class != output || it.guardsSkill || !b.Intact() {
		return false
	}
	return b.Tokens() > bulkyMachineText || b.Kind == transcript.Result && b.Tokens() > 2*minSaving
}

// stubOut replaces an output with its stub, if that saves anything. A note says where else its content is.
func (j *job) stubOut(b *transcript.Block, note string) {
	stub := notes.Stub{Chars: b.Chars, Images: int(b.Attachments), Note: joinNotes(note, j.recall(b))}
	if c := j.items[b.Index].call; c != nil {
		stub.Call, stub.Outcome = c.label(), j.ending(c)
	} else {
		stub.Call, stub.Outcome = "output", excerpt(j.text(b), 100)
	}
	if text := stub.String(); tokens.Estimate(text)+minSaving <= b.Tokens() {
		if note == "" {
			j.reserve(roomForNames(b))
		}
		j.replace(b, text)
	}
}

func joinNotes(first, second string) string { return strings.Trim(first+", "+second, ", ") }

func (j *job) replace(b *transcript.Block, text string) {
	j.t.Replace(b, text)
	j.notesMeasured = j.notesMeasured && !j.items[b.Index].sharesSkills
}

// label says which tool ran on what.
func (c *call) label() string {
	if c.labelled == "" {
		c.labelled = notes.Excerpt(c.block.Tool+" "+c.Subject, 110)
	}
	return c.labelled
}

// ending is a call's outcome. Only a failure that is still open keeps more than its first line.
func (j *job) ending(c *call) string {
	outcome := j.outcomeOf(c)
	if outcome.failed && c.resolved() {
		first, _, _ := strings.Cut(outcome.text, failureSeparator)
		return first
	}
	return outcome.text
}
