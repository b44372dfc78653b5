package worker

import (
	"sync"
	"time"
)

// heartbeat renews the job's lease until stop is called.
func (j *job) heartbeat() (stop func()) {
	// Often, whatever the lease: an operator may shorten it while this worker runs.
	const beatsPerLease, slowest = 3, 500 * time.Millisecond
	stopped := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		beats := time.NewTicker(min(slowest, j.src.lease/beatsPerLease))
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
