package transcript

import (
	"bytes"
	"math"
	"slices"

	"github.com/compactd/compactd/internal/rawjson"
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

// opensTurn reports whether the user speaks in the row, and does not only return results.
func (r *Row) opensTurn() bool {
	speaks := func(b *Block) bool { return !b.answers && !b.Removed() }
	return r.Role == RoleUser && slices.ContainsFunc(r.Blocks, speaks)
}

// extendOpenTurn moves the start of the open turn back to the newest user row that remains.
// It returns the blocks that the turn gained.
func (t *Transcript) extendOpenTurn() []*Block {
	end := t.openTurn
	for t.openTurn > t.Start && !t.Rows[t.openTurn-1].opensTurn() {
		t.openTurn--
	}
	if t.openTurn == end {
		return nil
	}
	gained := t.BlocksOf(Round{From: t.openTurn, To: end})
	for _, b := range gained {
		// Gemini checks the signature of every step of the open turn.
		b.Required = b.Required || b.Kind == Reasoning && b.hasSignature
	}
	return gained
}

// readsSealed reports whether the provider reads a block's encrypted reasoning.
func (t *Transcript) readsSealed(b *Block) bool {
	return b.Signed || t.readsAllTurns || b.Row.Index >= t.openTurn
}

// reopenTurn counts the reasoning that the provider reads again once the user row after it is gone.
func (t *Transcript) reopenTurn() {
	for _, b := range t.extendOpenTurn() {
		if b.sealed > 0 && !b.Removed() && !b.Signed && !t.readsAllTurns {
			state := b.blockState
			state.tokens = int32(b.withSealed(b.Tokens()))
			t.set(b, state)
		}
	}
}

// withSealed adds a block's encrypted reasoning to the estimate of its visible text.
func (b *Block) withSealed(visible int) int {
	if b.Kind == Reasoning {
		return max(visible, int(b.sealed)) // the visible text repeats or summarizes it
	}
	return visible + int(b.sealed)
}
