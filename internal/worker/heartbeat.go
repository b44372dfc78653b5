package worker

import (
	"sync"
	"time"
)

// heartbeat renews the job's lease until stop is called.
func (j *job) heartbeat() (stop func()) {
	stopped := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		beats := time.NewTicker(beatInterval(j.store.Lease(j.src.stage, j.src.lane)))
		defer beats.Stop()
		for {
			select {
			case <-beats.C:
				if err := j.msg.InProgress(); err != nil {
					j.log.Warn("cannot renew the job's lease", "error", err)
				}
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		beating.Wait()
	}
}

// beatInterval is short whatever the lease: an operator may shorten that while this worker runs.
func beatInterval(lease time.Duration) time.Duration {
	const beatsPerLease, slowest = 3, 500 * time.Millisecond
	return min(slowest, lease/beatsPerLease)
}
