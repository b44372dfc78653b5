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
	// jobEnded is closed, and forgotten, when a job ends.
	jobEnded chan struct{}
}

func (l *load) add(jobs int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running += jobs
	if jobs < 0 && l.jobEnded != nil {
		close(l.jobEnded)
		l.jobEnded = nil
	}
}

// atLeast returns nil if fewer jobs are running, and otherwise a channel that closes when one ends.
func (l *load) atLeast(jobs int) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.running < jobs {
		return nil
	}
	if l.jobEnded == nil {
		l.jobEnded = make(chan struct{})
	}
	return l.jobEnded
}

// yield holds a batch job back while live jobs need what it would use: the
// cores, or the model's rate limit. The wait is bounded, so batch never starves.
func (s *source) yield(ctx context.Context) {
	if s.ahead == nil {
		return
	}
	busy, longestWait := 1, 100*time.Millisecond
	if s.stage == events.Summarize {
		busy, longestWait = s.ahead.slots, 2*time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	for {
		jobEnded := s.ahead.load.atLeast(busy)
		if jobEnded == nil {
			return
		}
		select {
		case <-jobEnded:
		case <-ctx.Done():
			return
		}
	}
}
