package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/tracing"
)

// Store is the queue as workers and operators see it.
type Store struct {
	*Conn
	// These are filled by [Conn.Setup], by stream.
	consumers map[string]jetstream.Consumer
	maxAge    map[string]time.Duration
}

// Store returns a store that creates nothing and takes no jobs, for an operator's commands.
func (c *Conn) Store() *Store {
	return &Store{Conn: c, consumers: map[string]jetstream.Consumer{}, maxAge: map[string]time.Duration{}}
}

// Consumer returns the consumer of a stage and lane.
func (s *Store) Consumer(stage events.Stage, lane events.Lane) jetstream.Consumer {
	return s.consumers[streamOf(anyJob.WorkSubject(stage, lane))]
}

// api calls the JetStream API. The jetstream package would ask for the stream's
// info first, and would read from any replica.
func (s *Store) api(ctx context.Context, verb, subject string, request, response any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return s.persist(ctx, subject, func() error {
		reply, err := s.request(ctx, "$JS.API."+verb+"."+streamOf(subject), body)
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

// Latest returns the last message on a subject as the stream's leader has it, which is never stale.
func (s *Store) Latest(ctx context.Context, subject string) (*Message, error) {
	return s.getMessage(ctx, subject, map[string]any{"last_by_subj": subject})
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
	m := &Message{Subject: stored.Subject, Header: nats.Header{}, Data: stored.Data, Sequence: stored.Seq, Time: stored.Time}
	if len(stored.Hdrs) == 0 {
		return m, nil
	}
	var err error
	m.Header, err = nats.DecodeHeadersMsg(stored.Hdrs)
	return m, err
}

// Unpack is [Conn.Unpack], but asks the leader before it calls a chunk missing.
func (s *Store) Unpack(ctx context.Context, m *Message) ([]byte, error) {
	return s.unpack(ctx, m, s.Latest)
}

// StoredResult returns the job's result, or nil if there is none.
func (s *Store) StoredResult(ctx context.Context, job events.Job) (*Message, error) {
	m, err := s.Latest(ctx, job.ResultSubject())
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return m, err
}

// PutResult answers an event, in the event's encoding. The first writer wins:
// it reports false, with no error, if a stored result already settles the attempt.
func (s *Store) PutResult(ctx context.Context, event *Message, result *events.Result) (bool, error) {
	job, codec, stamp := events.JobOf(event.Subject), CodecOf(event.Header), Stamp{result.InputDigest, result.Attempt}
	packing := Packing{Uncompressed: header(event.Header, HeaderAccept) == "identity"}
	if ttl := s.maxAge[resultStream]; ttl > 0 {
		result.ExpiresAt, packing.TTL = events.At(time.Now().Add(ttl).Truncate(time.Second)), ttl+time.Minute
	}
	body, err := codec.EncodeResult(result)
	if err != nil {
		return false, fmt.Errorf("encode the result: %w", err)
	}
	msg := &nats.Msg{Subject: job.ResultSubject(), Data: body, Header: nats.Header{
		HeaderContentType: {string(codec)}, HeaderStatus: {result.Status}, HeaderRetryable: {strconv.FormatBool(result.Retryable)},
	}}
	stamp.Write(msg.Header)
	tracing.Inject(ctx, msg.Header)
	if err := s.Pack(ctx, msg, packing); err != nil {
		return false, err
	}
	var ttl time.Duration
	if msg.Data == nil {
		ttl = s.maxAge[resultStream] // so that it cannot outlive its chunks if the stream's limit is raised
	}

	for previous := uint64(0); ; {
		err := s.Publish(ctx, msg, jetstream.WithExpectLastSequencePerSubject(previous), jetstream.WithMsgTTL(ttl))
		if !errors.Is(err, ErrOccupied) {
			return err == nil, err
		}
		stored, err := s.StoredResult(ctx, job)
		if err != nil || stored != nil && stored.Settles(stamp) {
			return false, err
		}
		if previous = 0; stored != nil {
			previous = stored.Sequence
		}
	}
}

// HandOver forwards an event to the summarize stage. It fails with [ErrFull] or
// [ErrOccupied] when the event must wait for its place there.
func (s *Store) HandOver(ctx context.Context, event *Message, lane events.Lane, stamp Stamp) error {
	msg := copyOf(event, events.JobOf(event.Subject).WorkSubject(events.Summarize, lane))
	stamp.Write(msg.Header)
	tracing.Inject(ctx, msg.Header)
	// A sender may have left no room for these headers.
	if err := s.Pack(ctx, msg, Packing{}); err != nil {
		return err
	}
	err := s.Publish(ctx, msg)
	if errors.Is(err, ErrOccupied) {
		if queued, readErr := s.Latest(ctx, msg.Subject); readErr == nil {
			if there := StampOf(queued.Header); there.Attempt >= stamp.Attempt && !there.Conflicts(stamp) {
				return nil
			}
		}
	}
	return err
}
