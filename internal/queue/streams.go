package queue

import (
	"cmp"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

const (
	resultStream   = "COMPACT_RESULT"
	blobStream     = "COMPACT_BLOB"
	deadStream     = "COMPACT_DEAD"
	archiveStream  = "COMPACT_ARCHIVE"
	crashStream    = "COMPACT_CRASH"
	deadlineStream = "COMPACT_DEADLINE"
	consumerName   = "workers"
)

// streamOf names the stream that holds a subject: compact.result.… is in
// COMPACT_RESULT, and compact.request.live.… in COMPACT_REQUEST_LIVE.
func streamOf(subject string) string {
	tokens := strings.SplitN(subject, ".", 4)
	n := 2
	if stage := events.Stage(tokens[1]); stage == events.PrePass || stage == events.Summarize {
		n = 3
	}
	return strings.ToUpper(strings.Join(tokens[:n], "_"))
}

// anyJob makes subjects that match every job.
var anyJob = events.Job{Tenant: "*", ID: "*"}

// Settings shape the streams when they are created. A zero field takes its default.
type Settings struct {
	// Replicas is 1 by default. Use 3 on a cluster, or one lost disk loses jobs.
	Replicas int
	// LiveBacklog and BatchBacklog are the most jobs that wait in one stage: 10,000 and 1,000,000.
	LiveBacklog, BatchBacklog int64
	// LiveSummaries and BatchSummaries cap the fleet's summarize jobs in flight: 256 and 64.
	// Too high, and the provider answers 429.
	LiveSummaries, BatchSummaries int
	// ResultTTL is how long a result can be collected: 24 hours.
	ResultTTL time.Duration
	// DeadTTL is how long a dead letter is kept: 7 days.
	DeadTTL time.Duration
	// ArchiveTTL is how long an archived piece is kept after a compaction last needed it: 30 days.
	ArchiveTTL time.Duration
	// Lease is how long a silent worker keeps a job: 30 seconds. Too short, and
	// a pause runs jobs twice; too long, and a crash delays them.
	Lease time.Duration
	// MaxStorage is the bytes that one replica of all streams may hold together. By default it is
	// worked out from the account's limit, or else the server's. Too low, and results are dropped early.
	MaxStorage int64
	// InMemory keeps nothing on disk, for a server that lives as long as one command.
	InMemory bool
	// Update applies these settings to streams that exist. Otherwise those are left as they are.
	Update bool
}

func (s Settings) withDefaults() Settings {
	s.Replicas = cmp.Or(s.Replicas, 1)
	s.LiveBacklog = cmp.Or(s.LiveBacklog, 10_000)
	s.BatchBacklog = cmp.Or(s.BatchBacklog, 1_000_000)
	s.LiveSummaries = cmp.Or(s.LiveSummaries, 256)
	s.BatchSummaries = cmp.Or(s.BatchSummaries, 64)
	s.ResultTTL = cmp.Or(s.ResultTTL, 24*time.Hour)
	s.DeadTTL = cmp.Or(s.DeadTTL, 7*24*time.Hour)
	s.ArchiveTTL = cmp.Or(s.ArchiveTTL, 30*24*time.Hour)
	s.Lease = cmp.Or(s.Lease, 30*time.Second)
	return s
}

func (s Settings) stream(subject string, maxAge time.Duration) jetstream.StreamConfig {
	config := jetstream.StreamConfig{
		Name: streamOf(subject), Subjects: []string{subject}, Replicas: s.Replicas,
		MaxAge: maxAge, MaxMsgs: -1, MaxMsgsPerSubject: 1, AllowDirect: true,
	}
	if maxAge == 0 {
		// What never expires is never dropped either: a full stream or a taken subject refuses the publisher.
		config.Discard = jetstream.DiscardNew
		config.DiscardNewPerSubject = true
	}
	if s.InMemory {
		config.Storage = jetstream.MemoryStorage
	}
	return config
}

func (s Settings) streams() []jetstream.StreamConfig {
	results := s.stream(anyJob.ResultSubject(), s.ResultTTL)
	results.RePublish = &jetstream.RePublish{
		Source: "compact.result.>", Destination: "compact.done.>", HeadersOnly: true,
	}
	if !s.InMemory {
		// The server compresses its files, so readers get the very bytes that were published.
		results.Compression = jetstream.S2Compression
	}
	blobs := s.stream(events.BlobSubject("*", "*", "*"), 0)
	results.AllowMsgTTL = true
	blobs.AllowMsgTTL = true
	// A full archive refuses new pieces: transcripts point at the old ones.
	archive := s.stream(events.ArchiveSubject("*", "*", "*"), s.ArchiveTTL)
	archive.Discard = jetstream.DiscardNew
	// Results and dead letters drop their oldest when full. If they refused, no job could end and make room.
	all := []jetstream.StreamConfig{
		results, blobs, s.stream(anyJob.DeadSubject("*"), s.DeadTTL), s.crashStream(),
		archive,
	}

	// The request streams come last: once they exist, clients assume that the others do too.
	for _, stage := range []events.Stage{events.Summarize, events.PrePass} {
		for _, lane := range events.Lanes() {
			work := s.stream(anyJob.WorkSubject(stage, lane), 0)
			work.Retention = jetstream.WorkQueuePolicy
			work.MaxMsgs = byLane(lane, s.LiveBacklog, s.BatchBacklog)
			all = append(all, work)
		}
	}
	return all
}

func (s Settings) crashStream() jetstream.StreamConfig {
	return s.stream(crashSubject("*.*.*.*"), crashTTL)
}

// deadlineStream is not among [Settings.streams], because a worker can do without it.
func (s Settings) deadlineStream() jetstream.StreamConfig {
	timers := s.stream(anyJob.DeadlineSubject("*"), 0)
	timers.Retention = jetstream.WorkQueuePolicy
	timers.DiscardNewPerSubject = false // a later attempt's timer replaces the earlier one
	return timers
}

// deadlineConsumer has no cap, because each timer that is not yet due holds a place.
func (s Settings) deadlineConsumer() jetstream.ConsumerConfig {
	return s.consumer(events.PrePass, events.Live)
}

// consumer leaves MaxDeliver unset, because an event past that limit stays queued and is never
// delivered again. It leaves BackOff unset, because that would override the lease.
func (s Settings) consumer(stage events.Stage, lane events.Lane) jetstream.ConsumerConfig {
	// A job that waits for room in the next stage holds its place here, so this stage has no cap.
	inFlight := -1
	if stage == events.Summarize {
		inFlight = byLane(lane, s.LiveSummaries, s.BatchSummaries)
	}
	return jetstream.ConsumerConfig{
		Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: s.Lease,
		MaxAckPending: inFlight, MaxWaiting: 100_000,
	}
}

func byLane[T any](lane events.Lane, live, batch T) T {
	if lane == events.Live {
		return live
	}
	return batch
}
