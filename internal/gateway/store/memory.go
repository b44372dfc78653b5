package store

import (
	"container/list"
	"maps"
	"slices"
	"sync"
	"time"
)

// maxRemembered bounds the bytes of records that one replica holds. The least recently used leave first.
const maxRemembered = 128 << 20

type memory struct {
	ttl time.Duration

	mu     sync.Mutex
	places map[Place]map[Entry]*list.Element
	// byUse holds a remembered for each entry, the most recently used at the front.
	byUse list.List
	bytes int
}

type remembered struct {
	place  Place
	entry  Entry
	record Record
	bytes  int
	// expiry forgets the entry, also when no request comes. Records hold transcript text.
	expiry *time.Timer
}

func newMemory(ttl time.Duration) *memory {
	return &memory{ttl: ttl, places: map[Place]map[Entry]*list.Element{}}
}

func (m *memory) list(place Place) []Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.places[place]))
}

func (m *memory) get(place Place, entry Entry) (Record, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	element := m.places[place][entry]
	if element == nil {
		return Record{}, false
	}
	m.byUse.MoveToFront(element)
	return element.Value.(remembered).record, true
}

func (m *memory) put(place Place, entry Entry, record Record) {
	const bookkeeping = 1 << 10
	item := remembered{place: place, entry: entry, record: record}
	item.bytes = bookkeeping + record.Prefix.Bytes() + record.Base.Bytes() + 4*len(record.Trail)

	m.mu.Lock()
	defer m.mu.Unlock()
	if earlier := m.places[place][entry]; earlier != nil {
		item.expiry = earlier.Value.(remembered).expiry
		m.remove(earlier)
	} else {
		item.expiry = time.AfterFunc(m.ttl, func() { m.forget(place, entry) })
	}
	if m.places[place] == nil {
		m.places[place] = map[Entry]*list.Element{}
	}
	m.places[place][entry] = m.byUse.PushFront(item)
	m.bytes += item.bytes
	for m.bytes > maxRemembered && m.byUse.Len() > 1 {
		oldest := m.byUse.Back()
		oldest.Value.(remembered).expiry.Stop()
		m.remove(oldest)
	}
}

func (m *memory) forget(place Place, entry Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if element := m.places[place][entry]; element != nil {
		m.remove(element)
	}
}

func (m *memory) remove(element *list.Element) {
	item := m.byUse.Remove(element).(remembered)
	m.bytes -= item.bytes
	delete(m.places[item.place], item.entry)
	if len(m.places[item.place]) == 0 {
		delete(m.places, item.place)
	}
}
