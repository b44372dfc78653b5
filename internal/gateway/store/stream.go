package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/vmihailenco/msgpack/v5"
)

// An entry's head is on compact.prefix.TENANT.CONVERSATION.KIND-COVERS-DEPTH-KEY, where
// KIND is "cut" or "job". A record's bytes are in chunks below that, and are written first.
const (
	streamName    = "COMPACT_PREFIX"
	subjectPrefix = "compact.prefix."
)

// restAfterFailure keeps a broker that hangs from delaying every request.
const restAfterFailure = 2 * time.Second

// head is the body of an entry's own subject.
type head struct {
	// Writer keeps apart the chunks of two replicas that store one entry at once.
	Writer string `msgpack:"writer"`
	Chunks int    `msgpack:"chunks"`
}

func (h head) chunkSubject(entry string, chunk int) string {
	return entry + "." + h.Writer + "." + strconv.Itoa(chunk)
}

type stream struct {
	nc     *nats.Conn
	js     jetstream.JetStream
	config Config
	// restsUntil is in Unix nanoseconds.
	restsUntil atomic.Int64
}

func newStream(nc *nats.Conn, config Config) (*stream, error) {
	js, err := jetstream.New(nc)
	return &stream{nc: nc, js: js, config: config}, err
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

// use reports whether an operation on the stream succeeded.
func (s *stream) use(
	ctx context.Context,
	timeout time.Duration,
	do func(context.Context, jetstream.Stream) error,
) bool {
	if !s.nc.IsConnected() || time.Now().UnixNano() < s.restsUntil.Load() {
		return false
	}
	// What is stored must not depend on whether this agent is still listening.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	handle, err := s.open(ctx)
	if err == nil {
		err = do(ctx, handle)
	}
	switch {
	case err == nil, errors.Is(err, jetstream.ErrMsgNotFound):
	case errors.Is(err, errDamaged):
		// The broker is well, so other entries can still be read.
		s.config.Log.WarnContext(ctx, "a stored prefix is skipped", "stream", streamName, "error", err)
	default:
		s.restsUntil.Store(time.Now().Add(restAfterFailure).UnixNano())
		s.config.Log.WarnContext(ctx, "prefixes cannot be shared for now", "stream", streamName, "error", err)
	}
	return err == nil
}

func (s *stream) list(ctx context.Context, place Place) (entries []Entry, ok bool) {
	ok = s.use(ctx, s.config.Timeout, func(ctx context.Context, handle jetstream.Stream) error {
		info, err := handle.Info(ctx, jetstream.WithSubjectFilter(place.subject("*")))
		if err != nil {
			return err
		}
		for subject := range info.State.Subjects {
			if entry, ok := entryOf(subject); ok {
				entries = append(entries, entry)
			}
		}
		return nil
	})
	return entries, ok
}

func (s *stream) get(ctx context.Context, place Place, entry Entry) (record Record, ok bool) {
	subject := place.subject(entry.token())
	ok = s.use(ctx, s.transferTimeout(), func(ctx context.Context, handle jetstream.Stream) error {
		message, err := handle.GetLastMsgForSubject(ctx, subject)
		if err != nil {
			return err
		}
		var h head
		if err := msgpack.Unmarshal(message.Data, &h); err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		var packed []byte
		for i := range h.Chunks {
			chunk, err := handle.GetLastMsgForSubject(ctx, h.chunkSubject(subject, i))
			if err != nil {
				return err
			}
			packed = append(packed, chunk.Data...)
		}
		data, err := s2.Decode(nil, packed)
		if err == nil {
			err = msgpack.Unmarshal(data, &record)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		return nil
	})
	covers := record.Prefix.Covers
	return record, ok && covers >= 0 && covers <= entry.Covers && (covers == 0) == (len(record.Prefix.Rows) == 0)
}

type outcome int

const (
	failed outcome = iota
	stored
	// taken means that the entry was stored before.
	taken
)

func (s *stream) put(ctx context.Context, place Place, entry Entry, record Record) outcome {
	subject := place.subject(entry.token())
	result := failed
	s.use(ctx, s.transferTimeout(), func(ctx context.Context, _ jetstream.Stream) (err error) {
		h := head{Writer: rand.Text()}
		if h.Chunks, err = s.putChunks(ctx, subject, h, record); err != nil {
			return err
		}
		data, err := msgpack.Marshal(h)
		if err != nil {
			return err
		}
		err = s.putHead(ctx, subject, data)
		switch {
		case err == nil:
			result = stored
		case errors.Is(err, jetstream.ErrKeyExists):
			result = taken
			return nil
		}
		return err
	})
	return result
}

// putHead publishes to a subject that must be empty. A replicated stream refuses that while another replica's
// write is on its way, and that write may yet fail or be unreadable. Trying again gives a settled answer.
func (s *stream) putHead(ctx context.Context, subject string, data []byte) error {
	const pause = 10 * time.Millisecond
	return backoff.Retry(func() error {
		_, err := s.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(0))
		if errors.Is(err, errWriteInFlight) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(backoff.NewConstantBackOff(pause), ctx))
}

func (s *stream) putChunks(ctx context.Context, subject string, h head, record Record) (chunks int, err error) {
	data, err := msgpack.Marshal(record)
	if err != nil {
		return 0, err
	}
	// The server answers a read with the chunk in base64, and that too must fit in a message.
	size := int(min(s.nc.MaxPayload(), 1<<20) / 2)
	for chunk := range slices.Chunk(s2.Encode(nil, data), max(size, 1<<10)) {
		if _, err := s.js.Publish(ctx, h.chunkSubject(subject, chunks), chunk); err != nil {
			return 0, err
		}
		chunks++
	}
	return chunks, nil
}
