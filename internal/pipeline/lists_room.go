package pipeline

import (
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

const (
	// minLists is the least room in which the lists can say anything.
	minLists = 60
	// namesPerRemoved gives the lists at most one token for so many removed.
	namesPerRemoved = 8
)

// reserve sets room aside for the lists. They are written last, into just that room.
func (j *job) reserve(tokens int) {
	had := j.hasLists()
	j.reserved = max(0, min(j.reserved+tokens, j.share(listsShare)))
	if had != j.hasLists() {
		j.notesMeasured, j.notesTokens = false, 0
	}
}

// roomForNames guesses from a block's two ends what listing its names could take.
func roomForNames(b *transcript.Block) int {
	const end, tokensPerName = 400, 6
	text, found := b.Escaped(), 0
	head := text[:min(len(text), end)]
	tail := text[max(len(head), len(text)-end):]
	for _, sample := range [][]byte{head, tail} {
		for range namesInText(sample) {
			found++
		}
	}
	return min(b.Tokens()/namesPerRemoved, found*tokensPerName*len(text)/max(1, len(head)+len(tail)))
}

func (j *job) hasLists() bool { return j.reserved >= minLists }

func (j *job) entryTokens(entry notes.Entry) int {
	j.scratch = entry.Append(j.scratch[:0])
	return tokens.Estimate(j.scratch) + 1
}
