package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/compactd/compactd/internal/queue"
)

// An entry's head is on compact.prefix.TENANT.CONVERSATION.KIND-COVERS-DEPTH-KEY, where
// KIND is "cut" or "job". A large record has chunks below that, which are written first.
const (
	streamName    = "COMPACT_PREFIX"
	subjectPrefix = "compact.prefix."
)

// restAfterFailure keeps a broker that hangs from delaying every request.
const restAfterFailure = 2 * time.Second

// chunkSubject has the body's checksum, which keeps apart the chunks of two replicas that store one entry at once.
func chunkSubject(entry string, head nats.Header, chunk int) string {
	return entry + "." + head.Get(queue.HeaderChecksum) + "." + strconv.Itoa(chunk)
}

type stream struct {
	nc     *nats.Conn
	js     jetstream.JetStream
	config Config
	// restsUntil is in Unix nanoseconds.
	restsUntil atomic.Int64
	isSweeping atomic.Bool
	// background counts the operations that may outlast the request that began them.
	background sync.WaitGroup
}

func (p Place) subject(last string) string {
	return subjectPrefix + p.Tenant + "." + p.Conversation + "." + last
}

func (e Entry) token() string {
	kind := "cut"
	if e.IsJob {
		kind = "job"
	}
	return fmt.Sprintf("%s-%d-%d-%s", kind, e.Covers, e.Depth, e.Key)
}

func entryOf(subject string) (e Entry, ok bool) {
	token := subject[strings.LastIndexByte(subject, '.')+1:]
	e.IsJob = strings.HasPrefix(token, "job-")
	_, numbers, _ := strings.Cut(token, "-")
	_, err := fmt.Sscanf(numbers, "%d-%d-%s", &e.Covers, &e.Depth, &e.Key)
	return e, err == nil && e.token() == token
}

// open returns a handle, and creates the stream if the broker is new or has lost it.
// Each use has its own handle, because one is not safe to share.
func (s *stream) open(ctx context.Context) (jetstream.Stream, error) {
	handle, err := s.js.Stream(ctx, streamName)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return handle, err
	}
	// Without direct gets the leader answers every read, so a replica sees what another has just stored.
	config := jetstream.StreamConfig{
		Name:     streamName,
		Subjects: []string{subjectPrefix + ">"},
		MaxAge:   s.config.TTL,
		MaxBytes: s.config.MaxBytes,
		Replicas: s.config.Replicas,
		// A renewed entry takes the place of its earlier copy.
		MaxMsgsPerSubject: 1,
	}
	// Workers reserve most of an account's storage, and a smaller stream is better than none.
	const leastBytes = 4 << 20
	for {
		handle, err = s.js.CreateStream(ctx, config)
		if !errors.Is(err, errNoStorage) || config.MaxBytes < 2*leastBytes {
			return handle, err
		}
		config.MaxBytes /= 2
	}
}

var (
	errNoStorage     = &jetstream.APIError{ErrorCode: 10047}
	errWriteInFlight = &jetstream.APIError{ErrorCode: 10164}
	errDamaged       = errors.New("the entry is damaged")
)

// transferTimeout allows for a record that takes many messages.
func (s *stream) transferTimeout() time.Duration { return 5 * s.config.Timeout }

func (s *stream) isUsable() bool {
	return s.nc.IsConnected() && time.Now().UnixNano() >= s.restsUntil.Load()
}

// use runs an operation on the stream, and reports whether it succeeded. It waits for that only until
// the deadline of ctx. What is stored must not depend on whether an agent still waits, so the operation goes on.
func use[T any](
	ctx context.Context, s *stream, timeout time.Duration, do func(context.Context, jetstream.Stream) (T, error),
) (value T, ok bool) {
	if !s.isUsable() {
		return value, false
	}
	done := make(chan T, 1)
	s.background.Go(func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		var result T
		handle, err := s.open(ctx)
		if err == nil {
			result, err = do(ctx, handle)
		}
		if s.noteError(ctx, err); err == nil {
			done <- result
		}
	})
	patience := timeout
	if deadline, isSet := ctx.Deadline(); isSet {
		patience = time.Until(deadline)
	}
	select {
	case value, ok = <-done:
	case <-time.After(patience):
	}
	return value, ok
}

func (s *stream) noteError(ctx context.Context, err error) {
	switch {
	case err == nil, errors.Is(err, jetstream.ErrMsgNotFound):
	case errors.Is(err, errDamaged):
		// The broker is well, so other entries can still be read.
		s.config.Log.WarnContext(ctx, "a stored prefix is skipped", "stream", streamName, "error", err)
	default:
		s.restsUntil.Store(time.Now().Add(restAfterFailure).UnixNano())
		s.config.Log.WarnContext(ctx, "prefixes cannot be shared for now", "stream", streamName, "error", err)
	}
}

func (s *stream) list(ctx context.Context, place Place) (entries []Entry, ok bool) {
	read := func(ctx context.Context, handle jetstream.Stream) (*jetstream.StreamInfo, error) {
		return handle.Info(ctx, jetstream.WithSubjectFilter(place.subject("*")))
	}
	info, ok := use(ctx, s, s.config.Timeout, read)
	if !ok {
		return nil, false
	}
	for subject := range info.State.Subjects {
		if entry, ok := entryOf(subject); ok {
			entries = append(entries, entry)
		}
	}
	return entries, true
}

func (s *stream) get(ctx context.Context, place Place, entry Entry) (Record, bool) {
	record, ok := use(ctx, s, s.transferTimeout(), func(ctx context.Context, handle jetstream.Stream) (Record, error) {
		return readRecord(ctx, handle, place.subject(entry.token()))
	})
	covers := record.Prefix.Covers
	return record, ok && covers >= 0 && covers <= entry.Covers && (covers == 0) == (len(record.Prefix.Rows) == 0)
}

func readRecord(ctx context.Context, handle jetstream.Stream, subject string) (record Record, err error) {
	head, err := handle.GetLastMsgForSubject(ctx, subject)
	if err != nil {
		return record, err
	}
	var readErr error
	readChunk := func(n int) (*queue.Message, error) {
		var chunk *jetstream.RawStreamMsg
		if chunk, readErr = handle.GetLastMsgForSubject(ctx, chunkSubject(subject, head.Header, n)); readErr != nil {
			return nil, readErr
		}
		return &queue.Message{Data: chunk.Data}, nil
	}
	data, err := queue.Assemble(&queue.Message{Header: head.Header, Data: head.Data}, readChunk)
	if err == nil {
		err = msgpack.Unmarshal(data, &record)
	}
	if err != nil && readErr == nil {
		return record, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return record, readErr
}

// put reports whether the entry was stored before, in which case that one stays, and whether the broker answered.
func (s *stream) put(ctx context.Context, place Place, entry Entry, record Record) (isTaken, ok bool) {
	return use(ctx, s, s.transferTimeout(), func(ctx context.Context, handle jetstream.Stream) (bool, error) {
		s.sweepIfCrowded(handle.CachedInfo())
		head, err := s.putBody(ctx, place.subject(entry.token()), record)
		if err == nil {
			err = s.putHead(ctx, head)
		}
		if errors.Is(err, jetstream.ErrKeyExists) {
			return true, nil
		}
		return false, err
	})
}

// renew stores an entry again, since JetStream cannot reset a message's age. It does not wait.
func (s *stream) renew(ctx context.Context, place Place, entry Entry, record Record) {
	ctx, cancel := context.WithDeadline(ctx, time.Now())
	defer cancel()
	use(ctx, s, s.transferTimeout(), func(ctx context.Context, handle jetstream.Stream) (*jetstream.PubAck, error) {
		s.sweepIfCrowded(handle.CachedInfo())
		head, err := s.putBody(ctx, place.subject(entry.token()), record)
		if err != nil {
			return nil, err
		}
		return s.js.PublishMsg(ctx, head)
	})
}

// putHead publishes to a subject that must be empty. A replicated stream refuses that while another replica's
// write is on its way, and that write may yet fail or be unreadable. Trying again gives a settled answer.
func (s *stream) putHead(ctx context.Context, head *nats.Msg) error {
	const pause = 10 * time.Millisecond
	return backoff.Retry(func() error {
		_, err := s.js.PublishMsg(ctx, head, jetstream.WithExpectLastSequencePerSubject(0))
		if errors.Is(err, errWriteInFlight) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(backoff.NewConstantBackOff(pause), ctx))
}

// chunkBytes allows for the server's answer to a read, which has the message in base64 and must fit in a message too.
// Small chunks also let a sweep tell a large record from a small one.
func (s *stream) chunkBytes() int { return max(int(min(s.nc.MaxPayload()/2, 128<<10)), 1<<10) }

// putBody returns a record's head. If the record does not fit in that, it stores its chunks.
func (s *stream) putBody(ctx context.Context, subject string, record Record) (head *nats.Msg, err error) {
	head = nats.NewMsg(subject)
	if head.Data, err = msgpack.Marshal(record); err != nil {
		return nil, err
	}
	size := s.chunkBytes()
	if err := queue.Compress(head); err != nil || len(head.Data) <= size {
		return head, err
	}
	for n, chunk := range queue.Split(head, size) {
		if _, err := s.js.Publish(ctx, chunkSubject(subject, head.Header, n), chunk); err != nil {
			return nil, err
		}
	}
	return head, nil
}
