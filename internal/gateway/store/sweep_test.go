package store

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// small is a store of 8 MiB, with a function that stores so many KiB which do not compress.
func small(t *testing.T) (broker string, put func(place Place, covers, kib int)) {
	t.Helper()
	t.Parallel()
	broker = rig.Server(t)
	s, err := New(rig.Connect(t, broker), Config{Timeout: time.Minute, MaxBytes: 8 << 20})
	Must(t, err)
	random := rand.NewChaCha8([32]byte{})
	return broker, func(place Place, covers, kib int) {
		noise := make([]byte, kib<<10)
		_, _ = random.Read(noise) // it never fails
		s.Put(t.Context(), place, cut(covers, 0), recordOf(covers, string(noise)))
		s.Close()
	}
}

func TestOneTenantsLargePrefixesEvictNoneOfAnothersManySmallOnes(t *testing.T) {
	broker, put := small(t)
	for i := range 100 {
		put(Place{"modest", fmt.Sprint(i)}, 2, 10)
	}
	for i := range 40 {
		put(Place{"greedy", fmt.Sprint(i)}, 2, 500)
	}
	reader, kept := replica(t, broker), 0
	for i := range 100 {
		kept += reader.Find(t.Context(), Place{"modest", fmt.Sprint(i)}, matches).Entry.Covers / 2
	}
	Equal(t, "the modest tenant's prefixes", kept, 100)
	Equal(t, "the other's newest", reader.Find(t.Context(), Place{"greedy", "39"}, matches).Entry, cut(2, 0))
}

func TestSupersededPrefixesGoBeforeAnOlderOneThatIsNot(t *testing.T) {
	broker, put := small(t)
	put(here, 2, 100)
	for i := range 4 {
		for covers := 1; covers <= 9; covers++ {
			put(Place{here.Tenant, fmt.Sprint(i)}, covers, 500)
		}
	}
	reader := replica(t, broker)
	Equal(t, "the oldest", reader.Find(t.Context(), here, matches).Entry, cut(2, 0))
	Equal(t, "a newest cut", reader.Find(t.Context(), Place{here.Tenant, "0"}, matches).Entry, cut(9, 0))
}

func TestAPrefixInUseIsWrittenAgainWellBeforeItExpires(t *testing.T) {
	t.Parallel()
	broker := rig.Server(t)
	s := replica(t, broker)
	record := s.Put(t.Context(), here, cut(2, 0), recordOf(2, "text"))
	for _, c := range []struct {
		age    time.Duration
		writes uint64
	}{{time.Minute, 1}, {time.Hour, 2}} {
		record.Stored = time.Now().Add(-c.age)
		s.memory.put(here, cut(2, 0), record)
		s.Renew(t.Context(), here, cut(2, 0))
		s.Renew(t.Context(), here, cut(2, 0))
		s.Close()
		state := s.handle(t).CachedInfo().State
		Equal(t, "writes", state.LastSeq, c.writes)
		Equal(t, "copies", state.Msgs, 1)
	}
	Equal(t, "text", textOf(replica(t, broker).Find(t.Context(), here, matches).Record), "text")
}
