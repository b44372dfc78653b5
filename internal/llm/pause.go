package llm

import (
	"context"
	"sync"
	"time"

	"github.com/compactd/compactd/internal/events"
)

// maxPause bounds what one header can cost. If the provider meant longer, the next call learns that.
const maxPause = 15 * time.Minute

// pause holds back every call of a worker after a 429 or a Retry-After:
// the limit is the account's, not one job's.
type pause struct {
	mu    sync.Mutex
	until time.Time
}

func (p *pause) extend(by time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(min(by, maxPause)); until.After(p.until) {
		p.until = until
	}
}

func (p *pause) remaining() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.until)
}

// wait returns when the pause is over. It fails at once if that is further off than a job may hold its slot.
func (p *pause) wait(ctx context.Context) error {
	for left := p.remaining(); left > 0 && ctx.Err() == nil; left = p.remaining() {
		if left > maxWait {
			return failure(giveUp, events.LLMRateLimited,
				"the LLM asked for a pause, which lasts another %s; submit a higher attempt then",
				left.Round(time.Second))
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
