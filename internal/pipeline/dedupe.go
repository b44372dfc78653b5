package pipeline

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// dedupe stubs each result that a later one repeats or replaces. Nothing is
// lost by it, so it does not stop at the target.
func (j *job) dedupe() {
	seen := map[uint64]bool{}
	reread := map[uint64]*transcript.Block{}
	for _, b := range slices.Backward(j.t.Blocks) {
		if b.Kind != transcript.Result || !j.prunable(b) {
			continue
		}
		c := j.items[b.Index].call
		isRead := c != nil && c.Effect == agents.Read
		switch old := b.Row.Index < j.tailRow(); {
		case old && seen[b.Hash]:
			j.stubOut(b, "repeated by a later result")
		case old && isRead && j.replaces(reread[c.key], b):
			j.stubOut(b, "replaced by a later read")
		case isRead:
			reread[c.key] = b
		}
		seen[b.Hash] = true
	}
}

// replaces reports whether a later read really shows the file: it may have
// failed, or only have said that the file is unchanged.
func (j *job) replaces(later, earlier *transcript.Block) bool {
	if later == nil || later.Chars < earlier.Chars/4 || j.outcomeOf(j.items[later.Index].call).failed {
		return false
	}
	const noticeChars = 600
	return later.Chars > noticeChars || !bytes.Contains(later.Escaped(), []byte("unchanged"))
}

// argumentsKey hashes a call, whatever the order and spacing of its arguments.
func argumentsKey(tool string, args rawjson.Value) uint64 {
	key := xxhash.Sum64String(tool)
	if !args.IsObject() {
		return key + xxhash.Sum64(args)
	}
	var buffer [256]byte
	for name, value := range args.Members() {
		key += xxhash.Sum64(value.AppendCompact(append(buffer[:0], name...)))
	}
	return key
}
