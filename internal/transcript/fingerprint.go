package transcript

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// Fingerprint identifies what a model reads in the system prompt and the first
// rows. Spacing, escapes, bookkeeping and cache marks do not change it.
//
// Stored results hold fingerprints, so what goes into one is part of the protocol.
func (t *Transcript) Fingerprint(rows int) string { return t.fingerprint(rows, true) }

// TurnsFingerprint leaves out the system prompt, which an agent may write anew each turn.
func (t *Transcript) TurnsFingerprint(rows int) string { return t.fingerprint(rows, false) }

func (t *Transcript) fingerprint(rows int, withSystem bool) string {
	digest := xxhash.New()
	var entry []byte
	for _, b := range t.Blocks {
		if b.Row.Index >= rows {
			break
		}
		if b.hashedWhole {
			b = asOpaque(b)
		}
		if b.Kind == Text && b.OriginalTokens == 0 || b.Row.Role == RoleSystem && !withSystem {
			continue // null and "" say the same
		}
		entry = append(entry[:0], byte(b.Row.Role), byte(b.Kind))
		entry = binary.BigEndian.AppendUint64(entry, b.Hash)
		entry = append(entry, b.Tool...)
		entry = append(entry, 0)
		entry = append(entry, b.id...)
		_, _ = digest.Write(entry) // a hash accepts every write
	}
	return fmt.Sprintf("%016x", digest.Sum64())
}

// asOpaque returns a special Responses item as a fingerprint takes it. That does not depend on how well
// its type is known, so that learning a type leaves stored fingerprints valid.
func asOpaque(b *Block) *Block {
	row := &Row{Role: RoleAssistant}
	if isOutputItem(b.raw.Get("type")) {
		row.Role = RoleTool
	}
	return &Block{Row: row, Kind: Opaque, id: b.id, Hash: xxhash.Sum64(appendReadable(nil, b.raw, true))}
}
