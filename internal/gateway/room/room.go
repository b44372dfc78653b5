// Package room shares out the memory for the requests that a gateway is working on.
package room

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrBusy means that no room came free in time.
var ErrBusy = errors.New("too many bytes are in flight; try again")

// longestWait bounds all the waits of one request together.
const longestWait = 30 * time.Second

// Room is safe for concurrent use.
//
// Requests take room as their bytes arrive, so many could each hold a part and wait for the rest. To
// end that, those that are still arriving leave room for others to finish, and one request at a time
// may overdraw. That also admits one that is larger than the whole room.
type Room struct {
	mu        sync.Mutex
	free      int64
	byTenant  map[string]int64
	overdrawn *Ticket
	// freed is closed, and replaced, whenever room comes free.
	freed chan struct{}
}

// New returns a room of so many bytes.
func New(bytes int64) *Room {
	return &Room{free: bytes, byTenant: map[string]int64{}, freed: make(chan struct{})}
}

// Held is how many bytes all requests hold.
func (r *Room) Held() (total int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, held := range r.byTenant {
		total += held
	}
	return total
}

// Ticket is what one request holds. One goroutine uses it.
type Ticket struct {
	room   *Room
	tenant string
	// held leaves out what the ticket has overdrawn, which is owed.
	held, owed int64
	waited     time.Duration
}

// Enter returns a ticket that holds nothing yet. It must be released.
func (r *Room) Enter(tenant string) *Ticket { return &Ticket{room: r, tenant: tenant} }

// Grow waits for room for more of a body that is arriving. One tenant's may fill half of the room.
func (t *Ticket) Grow(ctx context.Context, bytes int64) error { return t.take(ctx, bytes, 1) }

// Take waits for the room to work on a whole body. A tenant alone gets three quarters, and none gets all.
func (t *Ticket) Take(ctx context.Context, bytes int64) error { return t.take(ctx, bytes, 3) }

// take lets a tenant hold so many times what it leaves free.
// There is no queue, since a large request at its head would stall all small ones.
func (t *Ticket) take(ctx context.Context, bytes, heldForEachFree int64) error {
	for {
		freed, isTaken := t.try(bytes, heldForEachFree)
		if isTaken {
			return nil
		}
		started := time.Now()
		select {
		case <-freed:
			t.waited += time.Since(started)
		case <-time.After(longestWait - t.waited):
			return ErrBusy
		case <-ctx.Done():
			return ErrBusy
		}
	}
}

func (t *Ticket) try(bytes, heldForEachFree int64) (freed <-chan struct{}, isTaken bool) {
	r := t.room
	r.mu.Lock()
	defer r.mu.Unlock()
	bytes += t.owed
	switch {
	case r.byTenant[t.tenant]+bytes <= heldForEachFree*(r.free-bytes):
		t.held += bytes
		r.free -= bytes
		r.byTenant[t.tenant] += bytes
		if r.overdrawn == t {
			t.settle()
		}
	case r.overdrawn == nil, r.overdrawn == t:
		r.overdrawn, t.owed = t, bytes
	default:
		return r.freed, false
	}
	return nil, true
}

// Release gives back all that the ticket holds. It may be called again.
func (t *Ticket) Release() {
	r := t.room
	r.mu.Lock()
	defer r.mu.Unlock()
	r.free += t.held
	if r.byTenant[t.tenant] -= t.held; r.byTenant[t.tenant] == 0 {
		delete(r.byTenant, t.tenant)
	}
	t.held = 0
	t.settle()
}

// settle ends the ticket's overdraft, if it has one, and wakes those that wait.
func (t *Ticket) settle() {
	r := t.room
	if r.overdrawn == t {
		r.overdrawn, t.owed = nil, 0
	}
	close(r.freed)
	r.freed = make(chan struct{})
}
