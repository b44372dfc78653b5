package transcript

import (
	"bytes"
	"math"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/tokens"
)

// Providers hand out some text encrypted, and read it again when it comes back: reasoning, and the
// pages of a web search. Reasoning is read only in the open turn, which is all since the user last spoke.

const (
	// Base64 takes 4 bytes for 3, and prose about 4.5 bytes for a token.
	sealedBytesPerToken = 6
	// sealedEnvelope is the part of an encrypted value that is keys and checksums.
	sealedEnvelope = 400
)

// sealedTokens estimates the text inside an encrypted value from its length.
func sealedTokens(value rawjson.Value) int32 {
	return int32(min(math.MaxInt32, max(0, len(value)-sealedEnvelope)/sealedBytesPerToken))
}

// readEncryptedEntries notes the encrypted entries of OpenRouter's reasoning_details.
func readEncryptedEntries(b *Block) {
	if !bytes.Contains(b.raw, []byte(`reasoning.encrypted"`)) {
		return
	}
	b.hasSignature = true
	for entry := range b.raw.Elements() {
		b.sealed += sealedTokens(entry.Get("data"))
	}
}

// turnStart returns the row after the last one before end in which the user speaks, and does not only return results.
func (t *Transcript) turnStart(end int, isRemoved func(*Block) bool) int {
	speaks := func(b *Block) bool { return b.Row.Role == RoleUser && !b.answers && !isRemoved(b) }
	for end > t.Start && !slices.ContainsFunc(t.Rows[end-1].Blocks, speaks) {
		end--
	}
	return end
}

// readsSealed reports whether the provider reads a block's encrypted reasoning, if the open turn starts at a row.
func (t *Transcript) readsSealed(b *Block, openTurn int) bool {
	return b.Signed || t.readsAllTurns || b.Row.Index >= openTurn
}

// estimateAs is a block's estimate if it had another text. A signature stays on its part, and still counts.
func (t *Transcript) estimateAs(b *Block, text string, openTurn int) int {
	if t.readsSealed(b, openTurn) {
		return b.withSealed(tokens.Estimate(text))
	}
	return tokens.Estimate(text)
}

// withSealed adds a block's encrypted reasoning to the estimate of its visible text.
func (b *Block) withSealed(visible int) int {
	if b.Kind == Reasoning {
		return max(visible, int(b.sealed)) // the visible text repeats or summarizes it
	}
	return visible + int(b.sealed)
}
