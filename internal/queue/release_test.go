package queue

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestChunksStayWhileACopyOfTheirEventNeedsThem(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// copyAt is where a copy of the event is, after the original was acked.
		copyAt string
		chunks uint64
	}{
		"queued again":      {requestSubject, 3},
		"handed over":       {summarySubject, 3},
		"in another lane":   {testJob.WorkSubject(events.Summarize, events.Batch), 3},
		"dead-lettered":     {testJob.DeadSubject(events.Live), 3},
		"under another job": {"compact.request.live.acme.other", 0},
	} {
		for _, how := range []string{"release", "sweep"} {
			f := newFixture(t, Settings{})
			event := f.put(requestSubject, first, noise())
			f.remove(requestSubject)
			Must(t, f.conn.Publish(t.Context(), copyOf(event, c.copyAt)))
			if how == "release" {
				Must(t, f.store.Release(t.Context(), event))
			} else {
				Must(t, f.store.Sweep(t.Context(), 0))
			}
			Equal(t, name+": chunks after a "+how, f.count(blobStream), c.chunks)
		}
	}
}

func TestASweepSparesNewChunksAndThoseThatExpireByThemselves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ttl, grace time.Duration
		chunks     uint64
	}{
		"abandoned":               {},
		"within the grace period": {grace: time.Hour, chunks: 3},
		"a result's, with a TTL":  {ttl: time.Hour, chunks: 3},
	} {
		f := newFixture(t, Settings{})
		neverSent := nats.NewMsg(requestSubject)
		neverSent.Data = noise()
		Must(t, f.conn.Pack(t.Context(), neverSent, Packing{TTL: c.ttl}))
		Must(t, f.store.Sweep(t.Context(), c.grace))
		Equal(t, name, f.count(blobStream), c.chunks)
	}
}
