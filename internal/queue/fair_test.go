package queue

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestATenantThatStoresAllItCanLeavesRoomForTheNext(t *testing.T) {
	t.Parallel()
	body := noise()
	enqueue := func(lane events.Lane, bytes int) func(fixture, string, string) error {
		return func(f fixture, tenant, id string) error {
			return f.conn.Enqueue(f.t.Context(), events.Job{Tenant: tenant, ID: id}, lane, first, body[:bytes])
		}
	}
	for name, c := range map[string]struct {
		settings Settings
		store    func(f fixture, tenant, id string) error
	}{
		"batch events, by bytes":  {Settings{MaxStorage: 50 * mib}, enqueue(events.Batch, 50<<10)},
		"batch events, by number": {Settings{BatchBacklog: 50}, enqueue(events.Batch, 10)},
		"chunks":                  {Settings{MaxStorage: 200 * mib}, enqueue(events.Live, largeBytes)},
		"the archive": {Settings{MaxStorage: 20 * mib}, func(f fixture, tenant, id string) error {
			return f.store.Archive(tenant).Put(f.t.Context(), id, archive.Piece{Data: body[:50<<10]})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.settings)
			fill := func(tenant string) (stored int) {
				for ; ; stored++ {
					if err := c.store(f, tenant, fmt.Sprint(stored)); err != nil {
						wantError(t, err, ErrStorageFull)
						return stored
					}
				}
			}
			greedy, next := fill("greedy"), fill("next")
			Equal(t, fmt.Sprint("that the first got most: ", greedy, " and ", next), greedy > 3*next, true)
			Equal(t, fmt.Sprint("that the next got some: ", greedy, " and ", next), 10*next > greedy, true)
		})
	}
}

func TestATenantWithItsShareOfTheBatchLaneIsRefusedALargeJobToo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{MaxStorage: 50 * mib})
	_, err := f.fill(events.Batch, noise()[:100<<10])
	wantError(t, err, ErrStorageFull)

	accepted, err := f.fill(events.Batch, noise())
	Equal(t, "large jobs accepted", accepted, 0)
	Has(t, err.Error(), "has its share of the stream COMPACT_REQUEST_BATCH")
	Must(t, f.conn.Enqueue(t.Context(), events.Job{Tenant: "next", ID: "j"}, events.Batch, first, noise()))
}

func TestOneTenantsLiveJobsDoNotShutOutAnothersBatch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{MaxStorage: 200 * mib})
	_, err := f.fill(events.Live, noise())
	wantError(t, err, ErrStorageFull)
	for _, id := range []string{"a", "b"} {
		Must(t, f.conn.Enqueue(t.Context(), events.Job{Tenant: "next", ID: id}, events.Batch, first, noise()))
	}
}

func TestManySmallPiecesAreNotMistakenForALargeShare(t *testing.T) {
	t.Parallel()
	f, body := newFixture(t, Settings{MaxStorage: 100 * mib}), noise()
	put := func(tenant string, id, bytes int) error {
		return f.store.Archive(tenant).Put(t.Context(), fmt.Sprint(id), archive.Piece{Data: body[:bytes]})
	}
	for id := range 300 {
		Must(t, put("small", id, 2<<10))
	}
	var err error
	for id := 0; err == nil; id++ {
		err = put("large", id, 500<<10)
	}
	Has(t, err.Error(), "has its share")
	Must(t, put("small", 300, 2<<10))
	Must(t, put("new", 0, 500<<10))
}
