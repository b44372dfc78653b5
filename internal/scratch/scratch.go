// Package scratch pools the buffers that hold decoded text, so that jobs reuse them.
package scratch

import "sync"

// maxPooledBytes bounds a pooled buffer, so that one huge result does not stay in memory.
const maxPooledBytes = 1 << 20

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Lend sets a variable to an empty buffer, and returns a function that takes back whatever it has grown into.
// Nothing may point into the buffer after that.
func Lend(buffer *[]byte) (takeBack func()) {
	kept := buffers.Get().(*[]byte)
	*buffer = (*kept)[:0]
	return func() {
		if cap(*buffer) <= maxPooledBytes {
			*kept = *buffer
		}
		*buffer = nil
		buffers.Put(kept)
	}
}
