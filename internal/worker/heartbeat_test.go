package worker

import (
	"testing"
	"time"
)

func TestBeatsComeWellWithinAnyLease(t *testing.T) {
	const shortestLease = time.Second // the least that --lease allows
	for _, lease := range []time.Duration{shortestLease, 30 * time.Second, time.Hour} {
		if interval := beatInterval(lease); 3*interval > lease || 2*interval > shortestLease {
			t.Errorf("a lease of %v is renewed only every %v", lease, interval)
		}
	}
}
