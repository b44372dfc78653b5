package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/tracing"
)

// Store is the queue as workers and operators see it.
type Store struct {
	conn *Conn
	// settings are those of [Conn.Setup].
	settings Settings
	// These remember a refusal, so that the server is not asked again and again.
	noDeadlines, noAccountInfo atomic.Bool
	room                       room
	shares                     shares

	// mu guards what [Conn.Setup] and [Store.Repair] found, by stream.
	mu        sync.Mutex
	consumers map[string]jetstream.Consumer
	maxAge    map[string]time.Duration
}

// Store returns a store that creates nothing and takes no jobs, for an operator's commands.
func (c *Conn) Store() *Store {
	s := &Store{conn: c, consumers: map[string]jetstream.Consumer{}, maxAge: map[string]time.Duration{}}
	s.room = room{store: s, grace: resultGrace}
	s.shares.paused.Store(new([]string))
	return s
}

// Consumer returns the current consumer of a stage and lane.
func (s *Store) Consumer(stage events.Stage, lane events.Lane) jetstream.Consumer {
	return s.consumerOf(streamOf(anyJob.WorkSubject(stage, lane)))
}

// Lease returns how long the current consumer of a stage and lane waits for a silent worker.
func (s *Store) Lease(stage events.Stage, lane events.Lane) time.Duration {
	return s.Consumer(stage, lane).CachedInfo().Config.AckWait
}

// CreatedAt asks the server when the consumer that now has this one's name was created.
func (s *Store) CreatedAt(ctx context.Context, consumer jetstream.Consumer) (time.Time, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	known := consumer.CachedInfo()
	now, err := s.conn.js.Consumer(ctx, known.Stream, known.Name)
	if err != nil {
		return time.Time{}, err
	}
	return now.CachedInfo().Created, nil
}

func (s *Store) consumerOf(stream string) jetstream.Consumer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.consumers[stream]
}

func (s *Store) maxAgeOf(stream string) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.maxAge[stream]
}

// api calls the JetStream API. The jetstream package would ask for the stream's
// info first, and would read from any replica.
func (s *Store) api(ctx context.Context, verb, subject string, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return s.conn.retry(ctx, subject, func() error {
		reply, err := s.conn.request(ctx, "$JS.API."+verb+"."+streamOf(subject), body)
		if err != nil {
			return err
		}
		var refused struct{ Error *jetstream.APIError }
		if err := json.Unmarshal(reply.Data, &refused); err != nil {
			return err
		}
		switch {
		case refused.Error == nil:
			return json.Unmarshal(reply.Data, response)
		case refused.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound:
			return ErrNotFound
		case refused.Error.ErrorCode == jetstream.JSErrCodeStreamNotFound:
			return ErrNoStreams
		}
		return refused.Error
	})
}

// Latest returns the last message on a subject as the stream's leader has it. It may not find one that a follower
// has only just delivered, and the server also reports a failed read as not found.
func (s *Store) Latest(ctx context.Context, subject string) (*Message, error) {
	return s.getMessage(ctx, subject, map[string]any{"last_by_subj": subject})
}

// firstFrom returns the first message on a subject at or after a sequence.
func (s *Store) firstFrom(ctx context.Context, subject string, sequence uint64) (*Message, error) {
	return s.getMessage(ctx, subject, map[string]any{"seq": sequence, "next_by_subj": subject})
}

func (s *Store) getMessage(ctx context.Context, subject string, request map[string]any) (*Message, error) {
	var response struct {
		Message struct {
			Subject    string
			Seq        uint64
			Hdrs, Data []byte
			Time       time.Time
		}
	}
	if err := s.api(ctx, "STREAM.MSG.GET", subject, request, &response); err != nil {
		return nil, err
	}
	stored := response.Message
	m := &Message{
		Subject: stored.Subject, Header: nats.Header{}, Data: stored.Data, Sequence: stored.Seq, Time: stored.Time,
	}
	if len(stored.Hdrs) == 0 {
		return m, nil
	}
	var err error
	m.Header, err = nats.DecodeHeadersMsg(stored.Hdrs)
	return m, err
}

// Unpack is [Conn.Unpack], but asks the leader before it calls a chunk missing.
func (s *Store) Unpack(ctx context.Context, m *Message) ([]byte, error) {
	return s.conn.unpack(ctx, m, s.Latest)
}

// StoredResult returns the job's result, or nil if there is none.
func (s *Store) StoredResult(ctx context.Context, job events.Job) (*Message, error) {
	m, err := s.Latest(ctx, job.ResultSubject())
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return m, err
}

// PutResult answers an event, in the event's encoding. The first result wins:
// it reports false, with no error, if a stored result is already final for this attempt.
func (s *Store) PutResult(ctx context.Context, event *Message, result *events.Result) (bool, error) {
	msg, err := s.packResult(ctx, event, result)
	if err != nil {
		return false, err
	}
	s.beforeResult(ctx, int64(msg.Size()))
	stored, err := s.publishResult(ctx, msg, resultStamp(result))
	// After a time-out the result may yet arrive, so its chunks are left to their TTL.
	if !stored && !mayHaveArrived(err) {
		s.releaseUnsent(ctx, msg)
	}
	return stored, err
}

func (s *Store) publishResult(ctx context.Context, msg *nats.Msg, stamp Stamp) (bool, error) {
	// A chunked result gets a TTL of its own, so that it cannot outlive its chunks if the stream's limit is raised.
	var ttl time.Duration
	if msg.Data == nil {
		ttl = s.maxAgeOf(resultStream)
	}

	// Compare and swap: the write succeeds only if the subject still holds the sequence that was last seen.
	var lastSeen uint64
	for {
		err := s.conn.Publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(lastSeen), jetstream.WithMsgTTL(ttl))
		if !errors.Is(err, ErrOccupied) {
			return err == nil, err
		}
		stored, err := s.StoredResult(ctx, events.JobOf(msg.Subject))
		switch {
		case err != nil:
			return false, err
		case stored == nil:
			lastSeen = 0
		case stored.IsFinalFor(stamp):
			return false, nil
		default:
			lastSeen = stored.Sequence
		}
	}
}

func resultStamp(result *events.Result) Stamp {
	return Stamp{InputHash: result.InputDigest, Attempt: result.Attempt}
}

// packResult sets the result's expiry and returns its message. The chunks of a large one are stored by then.
func (s *Store) packResult(ctx context.Context, event *Message, result *events.Result) (*nats.Msg, error) {
	accepts := header(event.Header, HeaderAccept)
	packing := Packing{Uncompressed: accepts == "identity", Eager: accepts == "zstd"}
	if ttl := s.maxAgeOf(resultStream); ttl > 0 {
		result.ExpiresAt = events.At(time.Now().Add(ttl).Truncate(time.Second))
		packing.TTL = ttl + time.Minute
	}
	codec := CodecOf(event.Header)
	body, err := codec.EncodeResult(result)
	if err != nil {
		return nil, fmt.Errorf("encode the result: %w", err)
	}
	msg := nats.NewMsg(events.JobOf(event.Subject).ResultSubject())
	msg.Data = body
	msg.Header.Set(HeaderContentType, string(codec))
	msg.Header.Set(HeaderStatus, result.Status)
	msg.Header.Set(HeaderRetryable, strconv.FormatBool(result.Retryable))
	resultStamp(result).Write(msg.Header)
	tracing.Inject(ctx, msg.Header)
	err = s.conn.Pack(ctx, msg, packing)
	if errors.Is(err, ErrStorageFull) {
		s.releaseUnsent(ctx, msg)
		if s.room.makeRoomForResult(ctx, int64(len(msg.Data))) {
			err = s.conn.Pack(ctx, msg, packing)
		}
	}
	if err != nil {
		s.releaseUnsent(ctx, msg)
	}
	return msg, err
}

// HandOver forwards an event to the summarize stage. It fails with [ErrFull] or
// [ErrOccupied] when the event must wait for its place there.
func (s *Store) HandOver(ctx context.Context, event *Message, lane events.Lane, stamp Stamp) error {
	msg := copyOf(event, events.JobOf(event.Subject).WorkSubject(events.Summarize, lane))
	stamp.Write(msg.Header)
	tracing.Inject(ctx, msg.Header)
	err := s.forward(ctx, msg, stamp)
	// Chunks that the event came with are still its own.
	if err != nil && !mayHaveArrived(err) && event.blob() == "" {
		s.releaseUnsent(ctx, msg)
	}
	return err
}

func (s *Store) forward(ctx context.Context, msg *nats.Msg, stamp Stamp) error {
	// Pack again: the added headers may push a message that just fitted over the server's limit.
	if err := s.conn.Pack(ctx, msg, Packing{}); err != nil {
		return err
	}
	err := s.conn.Publish(ctx, msg)
	if !errors.Is(err, ErrOccupied) {
		return err
	}
	// An earlier delivery of this event may have handed it over already.
	queued, readErr := s.Latest(ctx, msg.Subject)
	if readErr == nil && StampOf(queued.Header).covers(stamp) {
		return nil
	}
	return err
}
