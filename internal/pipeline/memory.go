package pipeline

import (
	"bytes"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/transcript"
)

// MemoryFor returns an upper bound on the live heap, in bytes, that compacting a transcript takes,
// with its input and its output. It only skims the transcript.
// BenchmarkPeakMemory checks it at the limits.
func MemoryFor(data []byte) int64 {
	const (
		perJob  = 256 << 10
		perByte = 4
		// Each message, part and call is an element of an array.
		perElement = 780
		// A member can be a block too, as a message's content or its reasoning is.
		perMember = 80
		// A reminder, a handoff or a snapshot inside a text is read into records of its own.
		perInsert = 1000
	)
	elements, members := rawjson.Count(data)
	// Any more are inside a block, such as a call's arguments, or the transcript will be refused.
	elements = min(elements, transcript.MaxMessages+transcript.MaxBlocks)
	members = min(members, 4*transcript.MaxBlocks)
	inserts := 0
	for _, end := range []string{"/system-reminder", notes.HandoffEnd, notes.SnapshotEnd} {
		inserts += bytes.Count(data, []byte(end))
	}
	structure := perElement*int64(elements) + perMember*int64(members) + perInsert*int64(inserts)
	return perJob + perByte*int64(len(data)) + structure
}
