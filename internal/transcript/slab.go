package transcript

import "sync"

// Rows and blocks would be a quarter of what a job allocates, so they come in chunks that are reused.
var rowChunks, blockChunks sync.Pool

const chunkSize = 64

type slab[T any] struct {
	chunks []*[chunkSize]T
	used   int
}

// next returns a zero value.
func (s *slab[T]) next(pool *sync.Pool) *T {
	at := s.used % chunkSize
	if s.used++; at == 0 {
		chunk, ok := pool.Get().(*[chunkSize]T)
		if !ok {
			chunk = new([chunkSize]T)
		}
		s.chunks = append(s.chunks, chunk)
	}
	return &s.chunks[len(s.chunks)-1][at]
}

func (s *slab[T]) release(pool *sync.Pool) {
	for _, chunk := range s.chunks {
		clear(chunk[:])
		pool.Put(chunk)
	}
}

// Release passes the transcript's memory on. It is optional, and neither the
// transcript nor its rows and blocks may be used after it. What it encoded stays valid.
func (t *Transcript) Release() {
	t.rowSlab.release(&rowChunks)
	t.blockSlab.release(&blockChunks)
	*t = Transcript{}
}
