// Package store keeps the prefixes that gateways have forwarded, so that every replica sends the same bytes.
//
// JetStream holds them for all replicas. Each replica also remembers those that it has
// used, which spares it the transfer and lets it go on while the broker is away.
package store

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/gateway/history"
)

// Place is where one conversation's entries are. Conversations that open alike share one.
type Place struct{ Tenant, Conversation string }

// Entry names what is stored for the first turns of a conversation.
type Entry struct {
	// IsJob is true for a note that a job was published for those turns. Otherwise it is a [Record].
	IsJob bool
	// Covers counts the turns, and Key is their hash.
	Covers int
	Key    string
	// Depth counts the deeper cuts that a provider's refusals forced on these same turns.
	Depth int
}

// Record is a cut that has been applied. It never changes.
type Record struct {
	Prefix history.Prefix `msgpack:"prefix"`
	// Base is the newest output that holds a model's summary. The next compaction starts from
	// it and the agent's own turns after it, so that no turn is summarized twice.
	Base history.Prefix `msgpack:"base"`
	// Ratio is the provider's count for each estimated token, as it was known at the cut.
	Ratio float64 `msgpack:"ratio"`
	// Ceiling is what the provider is known to take, if it has refused a prompt.
	Ceiling Ceiling `msgpack:"ceiling"`
}

// Ceiling bounds the prompts for one model, in estimated tokens and in bytes. Zero is no bound.
type Ceiling struct {
	Model  string `msgpack:"model"`
	Tokens int    `msgpack:"tokens"`
	Bytes  int    `msgpack:"bytes"`
	// Until is when it lapses.
	Until time.Time `msgpack:"until"`
}

// Config shapes the store. A zero field takes its default.
type Config struct {
	// TTL is how long an entry is kept after it was made: 24 hours. Too short, and long sessions compact needlessly.
	TTL time.Duration
	// MaxBytes bounds the stream, which drops its oldest entries when full: 256 MiB.
	MaxBytes int64
	// Replicas is 1 by default.
	Replicas int
	// Timeout bounds a look-up, during which an agent waits: 1 second. Too short, and replicas stop sharing.
	Timeout time.Duration
	Log     *slog.Logger
}

// Store is safe for concurrent use. It never fails: what cannot be read costs one compaction.
type Store struct {
	stream *stream
	memory *memory
}

// New returns a store on a connection that the caller owns. The stream is created when it is first missed.
func New(nc *nats.Conn, config Config) (*Store, error) {
	config.TTL = cmp.Or(config.TTL, 24*time.Hour)
	config.MaxBytes = cmp.Or(config.MaxBytes, 256<<20)
	config.Timeout = cmp.Or(config.Timeout, time.Second)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	stream, err := newStream(nc, config)
	if err != nil {
		return nil, err
	}
	return &Store{stream: stream, memory: newMemory(config.TTL)}, nil
}

// Found is what is stored for a request.
type Found struct {
	// Record is that of the longest prefix, and Entry its name. Both are zero if there is none.
	Record Record
	Entry  Entry
	// Jobs are the jobs for the request's prefixes, the longest first.
	Jobs []Entry
}

// Find takes the key of a request's first so many turns.
func (s *Store) Find(ctx context.Context, place Place, keyOf func(turns int) string) Found {
	shared, listed := s.stream.list(ctx, place)
	entries := slices.Concat(shared, s.memory.list(place))
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Key != keyOf(e.Covers) })
	slices.SortFunc(entries, newestFirst)

	var found Found
	for _, entry := range slices.Compact(entries) {
		if entry.IsJob {
			found.Jobs = append(found.Jobs, entry)
			continue
		}
		if found.Entry.Covers > 0 {
			continue
		}
		record, ok := s.get(ctx, place, entry)
		if !ok {
			continue
		}
		if listed && !slices.Contains(shared, entry) {
			record = s.Put(ctx, place, entry, record) // it was made while the broker was away
		}
		found.Record = record
		found.Entry = entry
	}
	return found
}

func newestFirst(a, b Entry) int {
	rank := func(e Entry) int {
		if e.IsJob {
			return -1
		}
		return e.Depth
	}
	return cmp.Or(b.Covers-a.Covers, rank(b)-rank(a))
}

func (s *Store) get(ctx context.Context, place Place, entry Entry) (Record, bool) {
	if record, ok := s.memory.get(place, entry); ok {
		return record, true
	}
	record, ok := s.stream.get(ctx, place, entry)
	if ok {
		s.memory.put(place, entry, record)
	}
	return record, ok
}

// Put stores a record and returns the one to use, which is another replica's if that was first.
func (s *Store) Put(ctx context.Context, place Place, entry Entry, record Record) Record {
	if s.stream.put(ctx, place, entry, record) == taken {
		if first, ok := s.stream.get(ctx, place, entry); ok {
			record = first
		}
	}
	s.memory.put(place, entry, record)
	return record
}

// NoteJob records that a job was published for a prefix.
func (s *Store) NoteJob(ctx context.Context, place Place, job Entry) {
	s.memory.put(place, job, Record{})
	s.stream.put(ctx, place, job, Record{})
}
