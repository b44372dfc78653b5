package batch

import (
	"context"
	"time"
)

// explainWaits says why the run waits, whenever no file has ended for a while and the cause is a new one.
func (r *run) explainWaits(ctx context.Context) {
	const quiet = 3 * time.Second
	ended, said := 0, ""
	for ticks := time.Tick(quiet); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		before := ended
		r.mu.Lock()
		ended = r.tally.Ended
		r.mu.Unlock()
		if ended > before {
			continue
		}
		cause := r.Client.WhyBatchWaits(ctx)
		if cause != "" && cause != said && ctx.Err() == nil {
			r.Log.Warn("the batch is waiting", "cause", cause)
		}
		said = cause
	}
}
