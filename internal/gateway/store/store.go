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
	"github.com/nats-io/nats.go/jetstream"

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

// Record is how the prompts that start with an entry's turns are forwarded. Only its date ever changes.
type Record struct {
	// Prefix is the cut in force. It covers fewer turns than the entry, or none, if the provider refused a newer one.
	Prefix history.Prefix `msgpack:"prefix"`
	// IsProvisional is true if rounds were folded because a summary failed or was late.
	// The next compaction then starts from Base, where the turns are still whole.
	IsProvisional bool           `msgpack:"provisional"`
	Base          history.Prefix `msgpack:"base"`
	// Trail is that of the entry's turns.
	Trail history.Trail `msgpack:"trail"`
	// Ratio is the provider's count for each estimated token, as it was known at the cut.
	Ratio   float64 `msgpack:"ratio"`
	Lessons Lessons `msgpack:"lessons"`
	// Stored is when the store last wrote it. It is zero if the broker may not have it.
	Stored time.Time `msgpack:"stored"`
}

// Start is where the next compaction starts. What one cut has removed therefore does not come back with the next.
func (r Record) Start() history.Prefix {
	if r.IsProvisional {
		return r.Base
	}
	return r.Prefix
}

// Lessons are what a provider's refusals have shown about one model.
type Lessons struct {
	Model string `msgpack:"model"`
	// Thinking is the policy that the provider has asked for, if it has.
	Thinking string `msgpack:"thinking"`
	// Refused holds the least of each amount that was too much, or 0.
	Refused history.Size `msgpack:"refused"`
	// IsPaused is true if a cut was refused for no known reason, and the prompt was accepted without it.
	IsPaused bool `msgpack:"paused"`
	// IsInDoubt is true if that has happened once to a cut that was accepted before. The cause may have been another.
	IsInDoubt bool `msgpack:"doubt"`
	// Until is when all but Thinking lapse.
	Until time.Time `msgpack:"until"`
}

// For returns the lessons that still hold for a model.
func (l Lessons) For(model string, now time.Time) Lessons {
	switch {
	case l.Model != model:
		return Lessons{Model: model}
	case now.After(l.Until):
		return Lessons{Model: model, Thinking: l.Thinking}
	}
	return l
}

// Config shapes the store. A zero field takes its default.
type Config struct {
	// TTL is how long an entry is kept after its last use: 24 hours. Too short, and long sessions compact needlessly.
	TTL time.Duration
	// MaxBytes bounds the stream, which drops its oldest entries when full: 256 MiB.
	MaxBytes int64
	// Replicas is 1 by default.
	Replicas int
	// Timeout bounds a look-up, during which an agent waits: 1 second. Too short, and replicas stop sharing.
	Timeout time.Duration
	Log     *slog.Logger
}

// Defaults of a [Config].
const (
	DefaultTTL            = 24 * time.Hour
	DefaultMaxBytes int64 = 256 << 20
)

// Store is safe for concurrent use. It never fails: what cannot be read costs one compaction.
type Store struct {
	stream *stream
	memory *memory
}

// New returns a store on a connection that the caller owns. The stream is created when it is first missed.
func New(nc *nats.Conn, config Config) (*Store, error) {
	config.TTL = cmp.Or(config.TTL, DefaultTTL)
	config.MaxBytes = cmp.Or(config.MaxBytes, DefaultMaxBytes)
	config.Timeout = cmp.Or(config.Timeout, time.Second)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	js, err := jetstream.New(nc)
	return &Store{stream: &stream{nc: nc, js: js, config: config}, memory: newMemory(config.TTL)}, err
}

// Found is what is stored for a request.
type Found struct {
	// Record is that of the longest prefix, and Entry its name. Both are zero if there is none.
	Record Record
	Entry  Entry
	// Jobs are the jobs for the request's prefixes, the longest first.
	Jobs []Entry
	// Stale are the entries for more turns than Entry that do not match, the longest first.
	Stale []Entry
}

// Matcher reports whether a request starts with the turns that have a key.
type Matcher func(turns int, key string) bool

// Find asks the broker what is stored for a request.
func (s *Store) Find(ctx context.Context, place Place, matches Matcher) Found {
	shared, listed := s.stream.list(ctx, place)
	return s.find(ctx, place, matches, shared, listed)
}

// FindKnown is [Store.Find] among what this replica remembers. It asks the broker only to share what that lacks.
func (s *Store) FindKnown(ctx context.Context, place Place, matches Matcher) Found {
	found := s.find(ctx, place, matches, nil, false)
	if found.Entry.Covers > 0 && found.Record.Stored.IsZero() {
		return s.Find(ctx, place, matches)
	}
	return found
}

// Renew keeps an entry that is in use from expiring, and from being among the oldest when room is made.
func (s *Store) Renew(ctx context.Context, place Place, entry Entry) {
	const often = 15 * time.Minute
	record, found := s.memory.get(place, entry)
	if found && s.stream.isUsable() && time.Since(record.Stored) > min(s.memory.ttl/4, often) {
		record.Stored = time.Now()
		s.memory.put(place, entry, record)
		s.stream.renew(ctx, place, entry, record)
	}
}

// Close waits for the writes that are under way.
func (s *Store) Close() { s.stream.background.Wait() }

// find takes the entries that the stream has, if it could be listed.
func (s *Store) find(ctx context.Context, place Place, matches Matcher, shared []Entry, listed bool) Found {
	for _, entry := range shared {
		if _, isKnown := s.memory.get(place, entry); entry.IsJob && !isKnown && matches(entry.Covers, entry.Key) {
			s.Get(ctx, place, entry) // so that FindKnown has it too
		}
	}
	entries := slices.Concat(shared, s.memory.list(place))
	slices.SortFunc(entries, newestFirst)

	var found Found
	for _, entry := range slices.Compact(entries) {
		isMatch := matches(entry.Covers, entry.Key)
		switch {
		case isMatch && entry.IsJob:
			found.Jobs = append(found.Jobs, entry)
		case found.Entry.Covers > 0: // a longer cut has been found
		case !isMatch:
			found.Stale = append(found.Stale, entry)
		default:
			record, ok := s.Get(ctx, place, entry)
			if !ok {
				continue
			}
			if listed && !slices.Contains(shared, entry) {
				record = s.Put(ctx, place, entry, record) // it was made while the broker was away
			}
			found.Record, found.Entry = record, entry
		}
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
	return cmp.Or(b.Covers-a.Covers, rank(b)-rank(a), cmp.Compare(a.Key, b.Key))
}

// Get returns an entry's record, if it can be read.
func (s *Store) Get(ctx context.Context, place Place, entry Entry) (Record, bool) {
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
	record.Stored = time.Now()
	isTaken, ok := s.stream.put(ctx, place, entry, record)
	if !ok {
		record.Stored = time.Time{}
	}
	if isTaken {
		if first, ok := s.stream.get(ctx, place, entry); ok {
			record = first
		}
	}
	s.memory.put(place, entry, record)
	return record
}

// NoteJob records that a job was published for the turns that have a trail. It reports false if that was noted before.
func (s *Store) NoteJob(ctx context.Context, place Place, job Entry, trail history.Trail) (isFirst bool) {
	s.memory.put(place, job, Record{Trail: trail})
	isTaken, _ := s.stream.put(ctx, place, job, Record{Trail: trail})
	return !isTaken
}
