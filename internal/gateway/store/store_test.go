package store

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/gateway/history"
	"github.com/compactd/compactd/internal/rawjson"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

var here = Place{Tenant: "acme", Conversation: "c"}

func replica(t *testing.T, broker string) *Store {
	t.Helper()
	s, err := New(rig.Connect(t, broker), Config{Timeout: time.Minute})
	Must(t, err)
	return s
}

func (s *Store) handle(t *testing.T) jetstream.Stream {
	t.Helper()
	handle, err := s.stream.open(t.Context())
	Must(t, err)
	return handle
}

func keyOf(turns int) string { return fmt.Sprint("key", turns) }

// matches stands for the request in these tests, which has nine turns.
func matches(turns int, key string) bool { return turns <= 9 && key == keyOf(turns) }

func cut(covers, depth int) Entry { return Entry{Covers: covers, Depth: depth, Key: keyOf(covers)} }

func job(covers int) Entry { return Entry{IsJob: true, Covers: covers, Key: keyOf(covers)} }

func recordOf(covers int, text string) Record {
	return Record{Prefix: history.Prefix{Covers: covers, Rows: []rawjson.Value{rawjson.Value(text)}}}
}

func textOf(record Record) string { return string(slices.Concat(record.Prefix.Rows...)) }

func TestEveryReplicaFindsTheLongestMatchingCutAndAllMatchingJobs(t *testing.T) {
	t.Parallel()
	broker := rig.Server(t)
	for name, c := range map[string]struct {
		stored []Entry
		want   Entry
		jobs   []Entry
	}{
		"nothing":  {},
		"longest":  {stored: []Entry{cut(2, 1), cut(7, 0), cut(4, 0)}, want: cut(7, 0)},
		"deepest":  {stored: []Entry{cut(4, 0), cut(4, 2), cut(4, 1)}, want: cut(4, 2)},
		"a-fork":   {stored: []Entry{cut(2, 0), {Covers: 7, Key: "other"}}, want: cut(2, 0)},
		"a-rewind": {stored: []Entry{cut(2, 0), {Covers: 12, Key: "key12"}}, want: cut(2, 0)},
		"jobs": {
			stored: []Entry{job(4), cut(4, 0), job(8), {IsJob: true, Covers: 9, Key: "other"}},
			want:   cut(4, 0), jobs: []Entry{job(8), job(4)},
		},
	} {
		place := Place{Tenant: "acme", Conversation: name}
		writer := replica(t, broker)
		for _, entry := range c.stored {
			if entry.IsJob {
				writer.NoteJob(t.Context(), place, entry, nil)
			} else {
				writer.Put(t.Context(), place, entry, recordOf(entry.Covers, name))
			}
		}
		for _, reader := range []*Store{writer, replica(t, broker)} {
			found := reader.Find(t.Context(), place, matches)
			Equal(t, name, found.Entry, c.want)
			Equal(t, name+": record", found.Record.Prefix.Covers, c.want.Covers)
			Equal(t, name+": jobs", fmt.Sprint(found.Jobs), fmt.Sprint(c.jobs))
			Equal(t, name+": another tenant", reader.Find(t.Context(), Place{"globex", name}, matches).Entry, Entry{})
		}
	}
}

func TestARecordLargerThanAMessageComesBackWhole(t *testing.T) {
	t.Parallel()
	broker := rig.Server(t)
	noise := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	record := Record{
		Prefix: history.Prefix{
			Covers: 4,
			Rows:   []rawjson.Value{noise, []byte("{}")},
			Tokens: 5,
			Texts:  []uint64{1 << 63},
		},
		Base:    recordOf(2, "summary").Prefix,
		Ratio:   1.25,
		Trail:   history.Trail{1, 2, 3, 4},
		Lessons: Lessons{Model: "m", Refused: history.Size{Tokens: 6, Bytes: 7}},
	}
	replica(t, broker).Put(t.Context(), here, cut(4, 0), record)
	found := replica(t, broker).Find(t.Context(), here, matches)
	record.Stored = found.Record.Stored
	Equal(t, "it is the same", reflect.DeepEqual(found.Record, record), true)
}

func TestTheFirstReplicaToStoreACutWins(t *testing.T) {
	t.Parallel()
	broker := rig.Server(t)
	for _, text := range []string{"first", "second"} {
		s := replica(t, broker)
		Equal(t, "Put", textOf(s.Put(t.Context(), here, cut(4, 0), recordOf(4, text))), "first")
		Equal(t, "Find", textOf(s.Find(t.Context(), here, matches).Record), "first")
	}
	Equal(t, "a third replica", textOf(replica(t, broker).Find(t.Context(), here, matches).Record), "first")
}

// A replicated stream has an error of its own for a subject whose first write is still on its way.
func TestReplicasThatStoreACutAtOnceOnAClusterAgree(t *testing.T) {
	t.Parallel()
	broker := rig.NewCluster(t).URL
	var replicas []*Store
	for range 6 {
		s, err := New(rig.Connect(t, broker), Config{Timeout: time.Minute, Replicas: 3})
		Must(t, err)
		s.handle(t)
		replicas = append(replicas, s)
	}
	for depth := range 30 {
		texts := make([]string, len(replicas))
		var writers sync.WaitGroup
		for i, s := range replicas {
			writers.Go(
				func() { texts[i] = textOf(s.Put(t.Context(), here, cut(4, depth), recordOf(4, fmt.Sprint(i)))) },
			)
		}
		writers.Wait()
		Equal(t, "cuts in use", len(slices.Compact(texts)), 1)
	}
}

func TestLessonsHoldForOneModelAndMostOfThemForAWhile(t *testing.T) {
	now := time.Now()
	all := Lessons{Model: "m", Thinking: "keep", Refused: history.Size{Images: 9}, IsPaused: true, Until: now}
	Equal(t, "in time", all.For("m", now), all)
	Equal(t, "later", all.For("m", now.Add(time.Second)), Lessons{Model: "m", Thinking: "keep"})
	Equal(t, "another model", all.For("n", now), Lessons{Model: "n"})
}

func TestAReplicaUsesWhatItRemembersAndSharesItAgain(t *testing.T) {
	t.Parallel()
	broker := rig.Server(t)
	s := replica(t, broker)
	s.Put(t.Context(), here, cut(4, 0), recordOf(4, "kept"))
	Must(t, s.stream.js.DeleteStream(t.Context(), streamName))
	other := replica(t, broker)
	Equal(t, "after the loss", other.Find(t.Context(), here, matches).Entry, Entry{})
	Equal(t, "remembered", s.Find(t.Context(), here, matches).Entry, cut(4, 0))
	Equal(t, "shared again", other.Find(t.Context(), here, matches).Entry, cut(4, 0))

	other.stream.nc.Close()
	Equal(t, "with no broker", textOf(other.Find(t.Context(), here, matches).Record), "kept")
	other.Put(t.Context(), here, cut(6, 0), recordOf(6, "alone"))
	Equal(t, "made with no broker", textOf(other.Find(t.Context(), here, matches).Record), "alone")
}

func TestACutThatCannotBeReadGivesWayToAShorterOne(t *testing.T) {
	t.Parallel()
	subject := here.subject(cut(7, 0).token())
	noise := make([]byte, 1<<20) // so that the record has chunks
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, damage := range map[string]func(*testing.T, *Store) error{
		"its chunks have expired": func(t *testing.T, s *Store) error {
			return s.handle(t).Purge(t.Context(), jetstream.WithPurgeSubject(subject+".>"))
		},
		"a chunk is not ours": func(t *testing.T, s *Store) error {
			chunk, err := s.handle(t).GetLastMsgForSubject(t.Context(), subject+".>")
			Must(t, err)
			_, err = s.stream.js.Publish(t.Context(), chunk.Subject, []byte("junk"))
			return err
		},
		"its head is not ours": func(t *testing.T, s *Store) error {
			_, err := s.stream.js.Publish(t.Context(), subject, []byte("junk"))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			broker := rig.Server(t)
			s := replica(t, broker)
			s.Put(t.Context(), here, cut(4, 0), recordOf(4, "shorter"))
			s.Put(t.Context(), here, cut(7, 0), recordOf(7, string(noise)))
			Must(t, damage(t, s))
			Equal(t, "found", textOf(replica(t, broker).Find(t.Context(), here, matches).Record), "shorter")
		})
	}
}

func TestTheStreamHasTheStatedLimitsOrAsMuchAsTheBrokerAllows(t *testing.T) {
	t.Parallel()
	small := rig.Configured(t, rig.TempFile(t, []byte("jetstream { max_file_store: 100MB }")))
	for broker, want := range map[string]int64{rig.Server(t): 256 << 20, small.ClientURL(): 64 << 20} {
		config := replica(t, broker).handle(t).CachedInfo().Config
		Equal(t, "bytes", config.MaxBytes, want)
		Equal(t, "age", config.MaxAge, 24*time.Hour)
	}
}

func TestMemoryForgetsAnEntryAtItsTTLEvenIfItIsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMemory(time.Hour)
		m.put(here, cut(4, 0), Record{})
		time.Sleep(time.Hour - time.Second) // on a fake clock
		m.get(here, cut(4, 0))
		Equal(t, "entries before the TTL", len(m.list(here)), 1)
		time.Sleep(2 * time.Second)
		Equal(t, "entries after it", len(m.list(here)), 0)
		Equal(t, "what is left", m.bytes+len(m.places), 0)
	})
}

func TestFullMemoryForgetsTheLeastRecentlyUsed(t *testing.T) {
	// Two of these fit, and three do not.
	rows := slices.Repeat([]rawjson.Value{make([]byte, maxRemembered/100)}, 20)
	record := Record{Prefix: history.Prefix{Rows: rows}, Base: history.Prefix{Rows: rows}}
	m := newMemory(time.Hour)
	m.put(here, cut(1, 0), record)
	m.put(here, cut(2, 0), record)
	m.get(here, cut(1, 0))
	m.put(here, cut(3, 0), record)
	for covers, want := range map[int]bool{1: true, 2: false, 3: true} {
		_, kept := m.get(here, cut(covers, 0))
		Equal(t, fmt.Sprint("entry ", covers), kept, want)
	}
}
