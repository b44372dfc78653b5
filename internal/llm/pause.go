package llm

import (
	"context"
	"sync"
	"time"
)

// pause holds back every call of a worker after a 429: the limit is the account's, not one job's.
type pause struct {
	mu    sync.Mutex
	until time.Time
}

func (p *pause) extend(by time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(by); until.After(p.until) {
		p.until = until
	}
}

func (p *pause) remaining() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.until)
}

func (p *pause) wait(ctx context.Context) error {
	for left := p.remaining(); left > 0 && ctx.Err() == nil; left = p.remaining() {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
