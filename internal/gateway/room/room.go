// Package room shares out the memory for the requests that a gateway is working on.
package room

import (
	"context"
	"errors"
	"slices"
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
	// waiting is in the order in which the requests came. Room that comes free goes to the
	// first that it is enough for, so that a large request at the head stalls no small one.
	waiting []*claim
}

// claim asks for bytes, which are given if the tenant then holds at most so many times what it leaves free.
type claim struct {
	ticket                 *Ticket
	bytes, heldForEachFree int64
	given                  chan struct{}
}

// New returns a room of so many bytes.
func New(bytes int64) *Room {
	return &Room{free: bytes, byTenant: map[string]int64{}}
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
	entered    time.Time
	waited     time.Duration
}

// Enter returns a ticket that holds nothing yet. It must be released.
func (r *Room) Enter(tenant string) *Ticket {
	return &Ticket{room: r, tenant: tenant, entered: time.Now()}
}

// Grow waits for room for more of a body that is arriving. One tenant's may fill half of the room.
func (t *Ticket) Grow(ctx context.Context, bytes int64) error { return t.take(ctx, bytes, 1) }

// Take waits for the room to work on a whole body. A tenant alone gets three quarters, and none gets all.
func (t *Ticket) Take(ctx context.Context, bytes int64) error { return t.take(ctx, bytes, 3) }

func (t *Ticket) take(ctx context.Context, bytes, heldForEachFree int64) error {
	r := t.room
	c := &claim{t, bytes, heldForEachFree, make(chan struct{})}
	r.mu.Lock()
	defer r.mu.Unlock()
	at, _ := slices.BinarySearchFunc(r.waiting, t.entered, func(other *claim, entered time.Time) int {
		return other.ticket.entered.Compare(entered)
	})
	r.waiting = slices.Insert(r.waiting, at, c)
	r.serve()

	r.mu.Unlock()
	started := time.Now()
	select {
	case <-c.given:
	case <-time.After(longestWait - t.waited):
	case <-ctx.Done():
	}
	t.waited += time.Since(started)
	r.mu.Lock()
	if at := slices.Index(r.waiting, c); at >= 0 {
		r.waiting = slices.Delete(r.waiting, at, at+1)
		return ErrBusy
	}
	return nil
}

// serve gives room to all the claims that can have it.
func (r *Room) serve() {
	before := r.overdrawn
	r.waiting = slices.DeleteFunc(r.waiting, r.give)
	if before != nil && r.overdrawn == nil {
		r.serve() // a claim that was passed over may overdraw now
	}
}

func (r *Room) give(c *claim) bool {
	t := c.ticket
	bytes := c.bytes + t.owed
	switch {
	case r.byTenant[t.tenant]+bytes <= c.heldForEachFree*(r.free-bytes):
		t.held += bytes
		r.free -= bytes
		r.byTenant[t.tenant] += bytes
		t.endOverdraft()
	case r.overdrawn == nil, r.overdrawn == t:
		r.overdrawn, t.owed = t, bytes
	default:
		return false
	}
	close(c.given)
	return true
}

func (t *Ticket) endOverdraft() {
	if t.room.overdrawn == t {
		t.room.overdrawn, t.owed = nil, 0
	}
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
	t.endOverdraft()
	r.serve()
}
