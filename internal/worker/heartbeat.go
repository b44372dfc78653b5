package worker

import (
	"context"
	"sync"
	"time"
)

// heartbeat renews the job's lease until stop is called, even if ctx ends first.
func (j *job) heartbeat(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	interval := beatInterval(j.store.Lease(j.src.stage, j.src.lane))
	var beating sync.WaitGroup
	beating.Go(func() {
		for sleep(ctx, interval) {
			if err := j.msg.InProgress(); err != nil {
				j.log.Warn("cannot renew the job's lease", "error", err)
			}
		}
	})
	return func() {
		cancel()
		beating.Wait()
	}
}

// beatInterval is short whatever the lease: an operator may shorten that while this worker runs.
func beatInterval(lease time.Duration) time.Duration {
	const beatsPerLease, slowest = 3, 500 * time.Millisecond
	return min(slowest, lease/beatsPerLease)
}
