package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/compactd/compactd/internal/events"
)

// A full results' stream drops its oldest, whoever owns them. So workers keep it from filling,
// at the cost of the tenants that hold the most. These levels are in percent of its limit.
const (
	// countAbove starts the counting early, because the first count reads the whole stream.
	countAbove = 50
	// pauseAbove is where the large tenants' batch jobs wait, so as not to push out results that nobody has collected.
	pauseAbove = 80
	// Above dropAbove, the largest tenant loses its oldest results.
	dropAbove, dropDownTo = 90, 85
)

// everyTenant stands for all tenants while it is not known which are large.
const everyTenant = "*"

// shares shares out the results' stream among tenants.
type shares struct {
	// credit is how many bytes this worker may store before it looks at the stream again.
	credit atomic.Int64
	paused atomic.Pointer[[]string]

	mu   sync.Mutex
	held holdings
}

// IsPaused reports whether a tenant's batch jobs must wait for room, as [Store.ShareResults] last found.
func (s *Store) IsPaused(tenant string) bool {
	paused := *s.shares.paused.Load()
	return slices.Contains(paused, tenant) || slices.Contains(paused, everyTenant)
}

// ShareResults makes room in the results' stream if it is nearly full, and returns the tenants whose batch jobs wait.
func (s *Store) ShareResults(ctx context.Context) (paused []string, err error) {
	err = s.share(ctx, 0)
	return *s.shares.paused.Load(), err
}

// beforeResult keeps a burst of results from filling the stream between two calls of [Store.ShareResults].
func (s *Store) beforeResult(ctx context.Context, bytes int64) {
	if s.shares.credit.Add(-bytes) < 0 {
		_ = s.share(ctx, bytes) // the result is stored all the same, and the next ShareResults reports the trouble
	}
}

func (s *Store) share(ctx context.Context, incoming int64) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // results may be waiting, and a count can be resumed
	defer cancel()
	s.shares.mu.Lock()
	defer s.shares.mu.Unlock()
	stream, err := s.conn.streamInfo(ctx, resultStream)
	if err != nil {
		return err
	}
	var paused []string
	defer func() { s.shares.paused.Store(&paused) }()
	percent, used := stream.Config.MaxBytes/100, int64(stream.State.Bytes)+incoming
	if percent <= 0 {
		s.shares.credit.Store(events.MaxBodyBytes)
		return nil
	}
	s.shares.credit.Store(percent / 2)
	if used <= countAbove*percent {
		return nil
	}
	err = s.shares.held.update(ctx, s.conn.js, stream)
	if used <= pauseAbove*percent {
		return err
	}
	if err == nil {
		err = s.forgetDropped(ctx)
	}
	if err != nil {
		paused = []string{everyTenant}
		return err
	}
	if used > dropAbove*percent {
		err = s.dropOldest(ctx, used-dropDownTo*percent)
	}
	paused = s.shares.held.large()
	return err
}

// forgetDropped corrects the large tenants' holdings for the results that other workers have dropped.
func (s *Store) forgetDropped(ctx context.Context) error {
	for _, tenant := range s.shares.held.large() {
		results := events.Job{Tenant: tenant, ID: "*"}.ResultSubject()
		oldest, err := s.firstFrom(ctx, results, 1)
		if errors.Is(err, ErrNotFound) {
			oldest = &Message{Sequence: s.shares.held.read + 1}
		} else if err != nil {
			return err
		}
		s.shares.held.forget(tenant, oldest.Sequence)
	}
	return nil
}

// dropOldest frees so many bytes, always from the tenant that then holds the most.
func (s *Store) dropOldest(ctx context.Context, bytes int64) (err error) {
	held := &s.shares.held
	upTo := map[string]uint64{}
	for tenant, _ := held.largest(); bytes > 0 && tenant != ""; tenant, _ = held.largest() {
		oldest := held.runs[tenant][0]
		bytes -= oldest.bytes
		upTo[tenant] = oldest.last
		held.forget(tenant, oldest.last+1)
	}
	for tenant, last := range upTo {
		results := events.Job{Tenant: tenant, ID: "*"}.ResultSubject()
		err = errors.Join(err, s.remove(ctx, &Message{Subject: results, Sequence: last}))
	}
	if err != nil {
		*held = holdings{} // count anew
	}
	return err
}
