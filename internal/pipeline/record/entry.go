package record

import (
	"cmp"

	"github.com/compactd/compactd/internal/identifiers"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

const maxPathBytes = 2 * identifiers.MaxLength

// EntryFor returns the list entry of one call, without names.
func EntryFor(s *analysis.Session, c *analysis.Call, archive Archive) notes.Entry {
	last := cmp.Or(c.Block.Pair, c.Block)
	entry := notes.Entry{Section: notes.Others, Recall: archive.Rows(c.Block.Row, last.Row)}
	switch outcome := s.Outcome(c); {
	case outcome.Ending == toolcall.Failed:
		entry.Section = notes.Failed
		entry.Outcome = outcome.Cause()
	case c.Block.Pair == nil, c.Effect == toolcall.Delegate:
		entry.Outcome = outcome.Text
	case c.Effect == toolcall.Write:
		entry.Section = notes.Changed
		entry.Subject = notes.Excerpt(c.Paths[0], maxPathBytes)
	case c.Effect == toolcall.Read:
		entry.Section = notes.Read
		entry.Subject = notes.Excerpt(c.Paths[0], maxPathBytes)
	case c.NeedsReceipt():
		entry.Section = notes.Actions
		entry.Outcome = outcome.Text
	}
	if entry.Subject == "" {
		entry.Subject = c.Label()
	}
	return entry
}

// EntryTokens is the size of an entry's line.
func EntryTokens(entry notes.Entry) int {
	var buffer [512]byte
	return tokens.Estimate(entry.Append(buffer[:0])) + 1
}

// RoomForNames guesses, from a block's two ends, how many tokens listing its names could take.
func RoomForNames(b *transcript.Block) int {
	const (
		sampleBytes   = 400
		tokensPerName = 6
		// The lists get at most one token for so many that are removed.
		removedPerListed = 8
	)
	text := b.Escaped()
	head := text[:min(len(text), sampleBytes)]
	tail := text[max(len(head), len(text)-sampleBytes):]
	found := 0
	for _, sample := range [][]byte{head, tail} {
		for range identifiers.In(sample) {
			found++
		}
	}
	return min(b.Tokens()/removedPerListed, found*tokensPerName*len(text)/max(1, len(head)+len(tail)))
}
