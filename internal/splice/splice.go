// Package splice joins a compacted transcript to the messages that arrived while it was being made.
package splice

import (
	"errors"

	"github.com/compactd/compactd/internal/transcript"
)

// ErrChanged means that the messages which a result stands for are not the ones that the agent now has.
var ErrChanged = errors.New("the messages that the result covers have changed since they were sent; compact again")

// Compacted is the output of a compaction, with the count and fingerprint of the messages that it replaces.
type Compacted struct {
	// Output is nil if the compaction changed nothing.
	Output       []byte
	Format       transcript.Format
	Messages     int
	Fingerprint  string
	KeepThinking bool
}

// Join returns current with the covered messages replaced by the output.
func (c Compacted) Join(current []byte) ([]byte, error) {
	if c.Format == transcript.Chat {
		c.Format = "" // plain text passes for Chat, and the new messages may show otherwise
	}
	now, err := read(current, c.Format)
	if err != nil {
		return nil, err
	}
	if len(now.Rows) < c.Messages || now.Fingerprint(c.Messages) != c.Fingerprint {
		return nil, ErrChanged
	}
	if c.Output == nil {
		return current, nil
	}
	out, err := transcript.ParseStored(c.Output, now.Format)
	if err != nil {
		return nil, err
	}
	joint := Joint{
		Whole:  now,
		Covers: c.Messages,
		Prompt: transcript.RawRows(out.Rows[:out.PromptRows()]),
		Older:  transcript.UnmarkedRows(out.Rows[out.PromptRows():]),
		Newer:  transcript.RawRows(now.Rows[c.Messages:]),
		System: out.System(),
	}
	joined, err := read(joint.Body(), now.Format)
	if err != nil {
		return nil, err
	}
	edits := joined.Edit()
	if !c.KeepThinking && len(joint.Newer) > 0 {
		edits.RemoveSignedFrom(joined.Rows[len(out.Rows)].Blocks[0].Index)
	}
	return edits.Encode(joint.Layout(joined)), nil
}

func read(data []byte, format transcript.Format) (*transcript.Transcript, error) {
	t, err := transcript.ParseStored(data, format)
	if err == nil {
		t.Measure()
	}
	return t, err
}
