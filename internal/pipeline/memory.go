package pipeline

import "github.com/compactd/compactd/internal/rawjson"

// MaxMemory is the most that [MemoryFor] returns. The limits on a transcript keep every job within it.
const MaxMemory = 550e6

// MemoryFor returns an upper bound on the live heap, in bytes, that compacting a transcript takes,
// with its input and its output. It skims the transcript once and allocates nothing.
func MemoryFor(transcript []byte) int64 {
	const (
		perJob  = 256 << 10
		perByte = 5
		// Each message, part and call is an element of an array.
		perElement = 900
		// A member can be a block too, as a message's content or its reasoning is.
		perMember = 100
	)
	elements, members := rawjson.Count(transcript)
	total := perJob + perByte*int64(len(transcript)) + perElement*int64(elements) + perMember*int64(members)
	return min(total, MaxMemory)
}
