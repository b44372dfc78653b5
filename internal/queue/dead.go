package queue

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/compactd/compactd/internal/events"
)

// DeadLetter is an event that workers gave up.
type DeadLetter struct {
	Tenant  string      `json:"tenant"`
	JobID   string      `json:"job_id"`
	Lane    events.Lane `json:"lane"`
	Attempt int         `json:"attempt"`
	Reason  string      `json:"reason"`
	Bytes   int         `json:"bytes"`
	Time    time.Time   `json:"time"`

	event *Message
}

// Detached returns the letter without its event, which can be large.
func (d DeadLetter) Detached() DeadLetter {
	d.event = nil
	return d
}

// DeadLetters are the events that workers gave up.
type DeadLetters struct{ store *Store }

// DeadLetters returns those of all tenants.
func (s *Store) DeadLetters() DeadLetters { return DeadLetters{s} }

// Put keeps an event, and its chunks, for an operator.
func (d DeadLetters) Put(
	ctx context.Context, event *Message, lane events.Lane, stamp Stamp, why *events.Failure,
) error {
	msg := copyOf(event, events.JobOf(event.Subject).DeadSubject(lane))
	stamp.Write(msg.Header)
	msg.Header.Set(HeaderReason, why.Error())
	if err := d.store.conn.Pack(ctx, msg, Packing{}); err != nil {
		return err
	}
	return d.store.conn.Publish(ctx, msg)
}

// List yields the dead letters of a job, oldest first. Either name may be "*".
func (d DeadLetters) List(ctx context.Context, job events.Job) iter.Seq2[DeadLetter, error] {
	return func(yield func(DeadLetter, error) bool) {
		subject := job.DeadSubject("*")
		// Stop at the letter that is last now, or a job that is redriven and dies again would be listed for ever.
		last, err := d.store.Latest(ctx, subject)
		for next := uint64(1); err == nil && next <= last.Sequence; {
			var m *Message
			m, err = d.store.firstFrom(ctx, subject, next)
			if err != nil {
				break
			}
			if !yield(deadLetter(m), nil) {
				return
			}
			next = m.Sequence + 1
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			yield(DeadLetter{}, err)
		}
	}
}

func deadLetter(m *Message) DeadLetter {
	job := events.JobOf(m.Subject)
	size, _ := m.DecodedSize() // zero if the event does not say
	return DeadLetter{
		Tenant: job.Tenant, JobID: job.ID, Lane: laneOf(m.Subject),
		Attempt: StampOf(m.Header).Attempt, Reason: header(m.Header, HeaderReason), Bytes: size,
		Time: m.Time, event: m,
	}
}

// Open decodes a dead letter's event.
func (d DeadLetters) Open(ctx context.Context, letter DeadLetter) (*events.Request, error) {
	body, err := d.store.Unpack(ctx, letter.event)
	if err != nil {
		return nil, err
	}
	return CodecOf(letter.event.Header).DecodeRequest(body)
}

// Redrive queues the event again as the next attempt, whose result will replace the failed one.
func (d DeadLetters) Redrive(ctx context.Context, letter DeadLetter) error {
	job := events.JobOf(letter.event.Subject)
	stamp := StampOf(letter.event.Header)
	stored, err := d.store.StoredResult(ctx, job)
	if err != nil {
		return err
	}
	if stored != nil {
		stamp.Attempt = max(stamp.Attempt, StampOf(stored.Header).Attempt)
	}
	stamp.Attempt++
	msg := copyOf(letter.event, job.WorkSubject(events.PrePass, letter.Lane))
	stamp.Write(msg.Header)
	err = d.store.conn.Publish(ctx, msg)
	if errors.Is(err, ErrOccupied) {
		return errors.New("the job is in the queue again; wait for its result")
	}
	if err != nil {
		return err
	}
	return d.Discard(ctx, letter)
}

// Discard deletes a dead letter, and its chunks unless it was redriven.
func (d DeadLetters) Discard(ctx context.Context, letter DeadLetter) error {
	return d.store.RemoveEvent(ctx, letter.event)
}
