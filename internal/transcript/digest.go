package transcript

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
)

// Digest is a cryptographic hash of the turns up to some row.
type Digest [sha256.Size]byte

// MeasureWithDigests is [Transcript.Measure] that also returns a digest for each row after the system prompt.
// Each covers the seed and what a model reads in those rows up to that one. The system prompt,
// cache marks, item ids and the choice between a string and a list of blocks do not change it.
// If resultBytes is above zero, only so many bytes at the start of each result count.
func (t *Transcript) MeasureWithDigests(seed []byte, resultBytes int) []Digest {
	c := &chain{hash: sha256.New(), firstRow: t.PromptRows(), resultBytes: resultBytes}
	c.digests = make([]Digest, 0, len(t.Rows)-c.firstRow)
	c.add('s', seed)
	t.measure(c)
	return c.digests
}

// chain hashes blocks as they are measured, so that their text is decoded only once. A nil chain does nothing.
type chain struct {
	hash        hash.Hash
	firstRow    int
	resultBytes int
	digests     []Digest
	header      []byte
}

// add writes a field with its kind and length, so that no two sequences of fields give the same bytes.
func (c *chain) add(kind byte, field []byte) {
	c.header = binary.AppendUvarint(append(c.header[:0], kind), uint64(len(field)))
	// A hash accepts every write.
	_, _ = c.hash.Write(c.header)
	_, _ = c.hash.Write(field)
}

func (c *chain) addAttachment(b *Block, content []byte) {
	if c != nil && b.Row.Index >= c.firstRow {
		c.add('a', content)
	}
}

func (c *chain) addBlock(b *Block, content []byte) {
	if c == nil || b.Row.Index < c.firstRow {
		return
	}
	if b.Kind == Result && c.resultBytes > 0 {
		content = content[:min(len(content), c.resultBytes)]
	}
	if b.Kind != Text || len(content) > 0 { // null and "" say the same
		c.add('0'+byte(b.Kind), content)
		c.add('t', []byte(b.Tool))
		c.add('i', b.id)
	}
	if b.Failed {
		c.add('f', nil)
	}
	if b.Kind == Opaque {
		for number := range b.raw.Numbers() {
			c.add('n', number)
		}
	}
	if b == b.Row.Blocks[len(b.Row.Blocks)-1] {
		c.add('A'+byte(b.Row.Role), nil)
		c.digests = append(c.digests, Digest{})
		c.hash.Sum(c.digests[len(c.digests)-1][:0])
	}
}
