package pipeline

import (
	"path"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/compactd/compactd/internal/transcript"
)

// nameIndex holds what a job has learned about each name, in the order first seen.
type nameIndex struct {
	places map[uint64]int32
	names  []name
}

type name struct {
	text []byte
	// worth is how likely the agent is to need the name next.
	worth float32
	// entry is the list entry that it is listed under, and weight how strongly it belongs there.
	weight float32
	entry  int32
	// lastUse is the last block in which the agent or the user wrote it.
	lastUse int32
	// seenIn is the block that last counted toward its worth, plus one.
	seenIn int32
	// visible names are still in the transcript, and need no listing.
	visible bool
}

// indexes are reused because one is as large as the rest of a job's memory. They are emptied first.
var indexes = sync.Pool{New: func() any { return &nameIndex{places: map[uint64]int32{}} }}

// maxNames bounds the index, whatever the input.
const maxNames = 1 << 17

func (x *nameIndex) release() {
	clear(x.places)
	clear(x.names)
	x.names = x.names[:0]
	indexes.Put(x)
}

// find returns a name's record, or nil.
func (x *nameIndex) find(text []byte) *name {
	if at, ok := x.places[xxhash.Sum64(text)]; ok {
		return &x.names[at]
	}
	return nil
}

// add returns a name's record, which is valid until the next add.
func (x *nameIndex) add(text []byte) *name {
	key := xxhash.Sum64(text)
	at, ok := x.places[key]
	if !ok {
		if len(x.names) == maxNames {
			return &name{}
		}
		at = int32(len(x.names))
		x.places[key], x.names = at, append(x.names, name{text: text, entry: -1})
	}
	return &x.names[at]
}

// mentions returns the index, having noted on the first call where the agent and the user last used each name.
func (j *job) mentions() *nameIndex {
	if j.index != nil {
		return j.index
	}
	j.index = indexes.Get().(*nameIndex)
	for _, b := range slices.Backward(j.t.Blocks) {
		if b.Kind != transcript.Call && !b.IsText(transcript.RoleAssistant) && j.items[b.Index].class != words {
			continue
		}
		for text := range namesIn(b) {
			if n := j.index.add(text); n.lastUse == 0 {
				n.lastUse = int32(b.Index)
			}
		}
	}
	return j.index
}

// referredToLater reports whether a later turn uses what an output was about, or a name from its start.
func (j *job) referredToLater(b *transcript.Block) bool {
	const sampled = 1024
	usedLater := func(text []byte) bool {
		for candidate := range namesInText(text) {
			if n := j.mentions().find(candidate); n != nil && int(n.lastUse) > b.Index {
				return true
			}
		}
		return false
	}
	if c := j.items[b.Index].call; c != nil && len(c.Paths) > 0 {
		return usedLater([]byte(c.Paths[0])) || usedLater([]byte(path.Base(c.Paths[0])))
	}
	return usedLater(b.Escaped()[:min(len(b.Escaped()), sampled)])
}
