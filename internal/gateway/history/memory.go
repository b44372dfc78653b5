package history

import (
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"math"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/compactd/compactd/internal/transcript"
)

// Each request repeats the last one's messages. Decoding, estimating and hashing
// them is most of the work on a request, so it is done only for those that have changed.

// Memory holds what was worked out for recent requests, and can be worked out again. It is safe for concurrent use.
type Memory struct {
	// seed is secret, so that no caller can make two messages that pass for one.
	seed maphash.Seed
	// answers are those to recent searches, which each later request carries again.
	answers *lru.Cache[digest, string]

	mu            sync.Mutex
	conversations *simplelru.LRU[uint64, *learnt]
	blocks        int
}

// mostAnswers take some tens of megabytes.
const mostAnswers = 4096

// mostBlocks bounds the memory, at about 100 bytes for each. The conversation that was idle longest leaves first.
const mostBlocks = 1_500_000

// learnt describes the rows of one request, with none of their text. It never changes.
type learnt struct {
	// hashes are those of the rows' very bytes.
	hashes   []uint64
	measures transcript.Measures
	// turns goes by the row too, and is zero for those of the system prompt.
	turns []turnHash
}

// NewMemory returns an empty one.
func NewMemory() *Memory {
	m := &Memory{seed: maphash.MakeSeed()}
	forget := func(_ uint64, l *learnt) { m.blocks -= l.measures.Blocks() }
	// These fail only for a size below one.
	m.conversations, _ = simplelru.NewLRU(math.MaxInt, forget)
	m.answers, _ = lru.New[digest, string](mostAnswers)
	return m
}

// read measures a transcript and hashes its turns. The scope holds all else that those depend on.
func (m *Memory) read(t *transcript.Transcript, omit omissions, scope string) []turnHash {
	rows := transcript.RawRows(t.Rows)
	first := t.PromptRows()
	now := &learnt{hashes: make([]uint64, len(rows)), turns: make([]turnHash, len(rows))}
	for i, row := range rows {
		now.hashes[i] = maphash.Bytes(m.seed, row)
	}
	conversation := maphash.String(m.seed, fmt.Sprint(scope, omit, first, now.hashes[first]))
	earlier := m.get(conversation)
	defer m.put(conversation, now)
	isSame := func(row int) bool { return row < len(earlier.hashes) && earlier.hashes[row] == now.hashes[row] }
	now.measures = t.MeasureChanged(earlier.measures, isSame)
	h := hasher{hash: sha256.New(), omit: omit}
	for i := first; i < len(rows); i++ {
		if isSame(i) {
			now.turns[i] = earlier.turns[i]
		} else {
			now.turns[i] = h.turn(rows[i])
		}
	}
	return now.turns[first:]
}

func (m *Memory) get(conversation uint64) *learnt {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l, found := m.conversations.Get(conversation); found {
		return l
	}
	return &learnt{}
}

func (m *Memory) put(conversation uint64, l *learnt) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.conversations.Remove(conversation)
	m.conversations.Add(conversation, l)
	for m.blocks += l.measures.Blocks(); m.blocks > mostBlocks; {
		m.conversations.RemoveOldest()
	}
}
