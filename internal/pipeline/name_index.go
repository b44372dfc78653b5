package pipeline

import (
	"hash/maphash"
	"sync"
)

// nameIndex holds what a job has learned about each name, in the order first seen. It is
// an open-addressed table, since a map takes twice as long and is slow to empty once it has grown.
type nameIndex struct {
	seed maphash.Seed
	// slots hold places in names, plus one. Their number is a power of two, and at most half are taken.
	slots []int32
	names []name
}

type name struct {
	text []byte
	hash uint64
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
var indexes = sync.Pool{New: func() any { return &nameIndex{seed: maphash.MakeSeed()} }}

const (
	firstSlots = 1 << 12
	// maxNames bounds the index, whatever the input.
	maxNames = 1 << 17
)

func newNameIndex() *nameIndex {
	x := indexes.Get().(*nameIndex)
	x.resize(firstSlots)
	return x
}

func (x *nameIndex) release() {
	clear(x.names)
	x.names = x.names[:0]
	indexes.Put(x)
}

func (x *nameIndex) resize(slots int) {
	x.slots = append(x.slots[:0], make([]int32, slots)...)
	for at := range x.names {
		*x.slot(x.names[at].hash) = int32(at) + 1
	}
}

// slot returns the slot that holds a hash, or the free one where it belongs.
func (x *nameIndex) slot(hash uint64) *int32 {
	for at := hash; ; at++ {
		if slot := &x.slots[at&uint64(len(x.slots)-1)]; *slot == 0 || x.names[*slot-1].hash == hash {
			return slot
		}
	}
}

// find returns a name's record, or nil.
func (x *nameIndex) find(text []byte) *name {
	if place := *x.slot(maphash.Bytes(x.seed, text)); place > 0 {
		return &x.names[place-1]
	}
	return nil
}

// add returns a name's record, which is valid until the next add.
func (x *nameIndex) add(text []byte) *name {
	hash := maphash.Bytes(x.seed, text)
	slot := x.slot(hash)
	switch {
	case *slot > 0:
		return &x.names[*slot-1]
	case len(x.names) == maxNames:
		return &name{}
	}
	x.names = append(x.names, name{text: text, hash: hash, entry: -1})
	if *slot = int32(len(x.names)); 2*len(x.names) > len(x.slots) {
		x.resize(4 * len(x.slots))
	}
	return &x.names[len(x.names)-1]
}
