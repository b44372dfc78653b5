// Package scratch passes buffers for decoded text from job to job.
package scratch

import "sync"

// largest is the most that is kept, so that one huge result does not stay in memory.
const largest = 1 << 20

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Lend sets a variable to an empty buffer, and returns a function that takes back whatever it has grown into.
// Nothing may point into the buffer after that.
func Lend(buffer *[]byte) (takeBack func()) {
	kept := buffers.Get().(*[]byte)
	*buffer = (*kept)[:0]
	return func() {
		if cap(*buffer) <= largest {
			*kept = *buffer
		}
		*buffer = nil
		buffers.Put(kept)
	}
}
