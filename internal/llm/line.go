package llm

import (
	"sync"
	"sync/atomic"
)

// line lets one summary's requests go side by side until the server shows that it cannot keep up, and one at a time
// from then on. A small server queues them or shares its processor among them, so all would time out again together.
type line struct {
	isNarrow atomic.Bool
	front    sync.Mutex
}

func (l *line) narrow() { l.isNarrow.Store(true) }

func (l *line) join() *place { return &place{line: l} }

// place is one request's place in a line. It stays at the front through its retries,
// so that a server that hangs costs one request's time-outs, and not those of each.
type place struct {
	line      *line
	isAtFront bool
}

// wait returns when the request may be sent. It needs no context: the request at the front has the same one.
func (p *place) wait() {
	if !p.isAtFront && p.line.isNarrow.Load() {
		p.line.front.Lock()
		p.isAtFront = true
	}
}

func (p *place) leave() {
	if p.isAtFront {
		p.line.front.Unlock()
	}
}
