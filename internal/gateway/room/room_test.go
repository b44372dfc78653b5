package room

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestATenantThatHoldsAllItCanLeavesRoomForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New(1000)
		for range 100 {
			_ = r.Enter("greedy").Take(t.Context(), 10) // the last are refused
		}
		Equal(t, "its share", r.Held(), 750)
		started := time.Now()
		other := r.Enter("other")
		Must(t, other.Grow(t.Context(), 80))
		Must(t, other.Take(t.Context(), 80))
		Equal(t, "the other's wait", time.Since(started), 0)
	})
}

func TestOneRequestAtATimeMayBeLargerThanTheRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New(1000)
		first, second := r.Enter("a"), r.Enter("b")
		Must(t, first.Take(t.Context(), 5000))
		time.AfterFunc(time.Second, first.Release)
		started := time.Now()
		Must(t, second.Take(t.Context(), 5000))
		Equal(t, "a third is refused", errors.Is(r.Enter("c").Take(t.Context(), 5000), ErrBusy), true)
		Equal(t, "the waits", time.Since(started), time.Second+longestWait)
	})
}

// Without room kept for finishing, half-read bodies would fill it, and the provider would get one at a time.
func TestABurstOfLargeBodiesIsServedManyAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New(256 << 20)
		var requests sync.WaitGroup
		for range 200 {
			requests.Go(func() {
				ticket := r.Enter("a")
				defer ticket.Release()
				for _, more := range []int64{32 << 10, 224 << 10, 1792 << 10, 2 << 20} {
					if err := ticket.Grow(t.Context(), more); err != nil {
						t.Error(err)
						return
					}
					time.Sleep(10 * time.Millisecond) // the upload
				}
				if err := ticket.Take(t.Context(), 4<<20); err != nil {
					t.Error(err)
				}
				time.Sleep(2 * time.Second) // until the provider answers
			})
		}
		requests.Wait()
		Equal(t, "held afterwards", r.Held(), 0)
	})
}

func TestRoomThatComesFreeGoesToTheRequestThatCameFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := New(1000)
		holder := r.Enter("a")
		Must(t, holder.Take(t.Context(), 750))
		Must(t, r.Enter("a").Take(t.Context(), 5000))
		served := make(chan int)
		for i := range 10 {
			ticket := r.Enter("a")
			go func() {
				defer ticket.Release()
				time.Sleep(time.Duration(20-2*i) * time.Millisecond) // the later ones ask sooner
				if ticket.Take(t.Context(), 750) == nil {
					served <- i
				}
			}()
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Second)
		holder.Release()
		for i := range 10 {
			Equal(t, "the next", <-served, i)
		}
	})
}
