package store

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxRemembered bounds the bytes of records that one replica holds. The least recently used leave first.
const maxRemembered = 128 << 20

type memory struct {
	ttl time.Duration

	mu      sync.Mutex
	records *simplelru.LRU[address, remembered]
	places  map[Place]map[Entry]bool
	bytes   int
}

type address struct {
	place Place
	entry Entry
}

type remembered struct {
	record Record
	// expiry forgets the entry, also when no request comes. Records hold transcript text.
	expiry *time.Timer
}

func newMemory(ttl time.Duration) *memory {
	m := &memory{ttl: ttl, places: map[Place]map[Entry]bool{}}
	m.records, _ = simplelru.NewLRU(math.MaxInt, m.unlist) // it fails only for a size below one
	return m
}

func (m *memory) list(place Place) []Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.places[place]))
}

func (m *memory) get(place Place, entry Entry) (Record, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	item, found := m.records.Get(address{place, entry})
	return item.record, found
}

func (m *memory) put(place Place, entry Entry, record Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	at := address{place, entry}
	m.records.Remove(at)
	m.records.Add(at, remembered{record, time.AfterFunc(m.ttl, func() { m.forget(at) })})
	if m.places[place] == nil {
		m.places[place] = map[Entry]bool{}
	}
	m.places[place][entry] = true
	m.bytes += sizeOf(record)
	for m.bytes > maxRemembered && m.records.Len() > 1 {
		m.records.RemoveOldest()
	}
}

func (m *memory) forget(at address) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records.Remove(at)
}

// unlist is called for each record that leaves.
func (m *memory) unlist(at address, item remembered) {
	item.expiry.Stop()
	m.bytes -= sizeOf(item.record)
	delete(m.places[at.place], at.entry)
	if len(m.places[at.place]) == 0 {
		delete(m.places, at.place)
	}
}

func sizeOf(record Record) int {
	const bookkeeping = 1 << 10
	return bookkeeping + record.Prefix.Bytes() + record.Base.Bytes() + 4*len(record.Trail)
}

// Forget drops what this replica remembers of a conversation.
func (s *Store) Forget(place Place) {
	for _, entry := range s.memory.list(place) {
		s.memory.forget(address{place, entry})
	}
}
