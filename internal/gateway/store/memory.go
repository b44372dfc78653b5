package store

import (
	"container/list"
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
	place   Place
	entry   Entry
	record  Record
	bytes   int
	expires time.Time
}

func newMemory(ttl time.Duration) *memory {
	return &memory{ttl: ttl, places: map[Place]map[Entry]*list.Element{}}
}

func (m *memory) list(place Place) (entries []Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for entry, element := range m.places[place] {
		if time.Now().After(element.Value.(remembered).expires) {
			m.remove(element)
		} else {
			entries = append(entries, entry)
		}
	}
	return entries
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
	item := remembered{place: place, entry: entry, record: record, expires: time.Now().Add(m.ttl)}
	item.bytes = bookkeeping + record.Prefix.Bytes() + record.Base.Bytes()

	m.mu.Lock()
	defer m.mu.Unlock()
	if earlier := m.places[place][entry]; earlier != nil {
		item.expires = earlier.Value.(remembered).expires
		m.remove(earlier)
	}
	if m.places[place] == nil {
		m.places[place] = map[Entry]*list.Element{}
	}
	m.places[place][entry] = m.byUse.PushFront(item)
	m.bytes += item.bytes
	for m.bytes > maxRemembered && m.byUse.Len() > 1 {
		m.remove(m.byUse.Back())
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
