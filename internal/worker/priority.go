package worker

import (
	"context"
	"sync"
	"time"

	"github.com/compactd/compactd/internal/events"
)

// load counts a source's running jobs, so that batch jobs can give way to live ones.
type load struct {
	mu      sync.Mutex
	running int
	// eased is closed, and forgotten, when a job ends.
	eased chan struct{}
}

func (l *load) add(jobs int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running += jobs; jobs < 0 && l.eased != nil {
		close(l.eased)
		l.eased = nil
	}
}

// atLeast returns nil if fewer jobs are running, and otherwise a channel that closes when one ends.
func (l *load) atLeast(jobs int) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running < jobs {
		return nil
	}
	if l.eased == nil {
		l.eased = make(chan struct{})
	}
	return l.eased
}

// yield holds a batch job back while live jobs need what it would use: the
// cores, or the model's rate limit. The wait is bounded, so batch never starves.
func (s *source) yield(ctx context.Context) {
	if s.ahead == nil {
		return
	}
	busy, patience := 1, 100*time.Millisecond
	if s.stage == events.Summarize {
		busy, patience = s.ahead.slots, 2*time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for eased := s.ahead.load.atLeast(busy); eased != nil; eased = s.ahead.load.atLeast(busy) {
		select {
		case <-eased:
		case <-ctx.Done():
			return
		}
	}
}
