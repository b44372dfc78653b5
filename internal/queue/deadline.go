package queue

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

// ScheduleDeadline sets a job's timer, in place of any earlier one. Where there
// are no timers (see [Store.DeadlineConsumer]), it does nothing.
func (s *Store) ScheduleDeadline(ctx context.Context, job events.Job, lane events.Lane, at time.Time) error {
	if s.DeadlineConsumer() == nil {
		return nil
	}
	due := at.UTC().Format(time.RFC3339Nano)
	return s.conn.Publish(ctx, &nats.Msg{Subject: job.DeadlineSubject(lane), Data: []byte(due)})
}

// DeadlineConsumer delivers each timer as soon as it is set; nak it until it is due.
// It is nil if the worker's permissions or its account's limits do not allow the timers' stream.
func (s *Store) DeadlineConsumer() jetstream.Consumer { return s.consumerOf(deadlineStream) }

// DeadlineOf reads a timer. An unreadable time is zero, which is long due.
func DeadlineOf(timer jetstream.Msg) (events.Job, events.Lane, time.Time) {
	due, _ := time.Parse(time.RFC3339Nano, string(timer.Data()))
	return events.JobOf(timer.Subject()), laneOf(timer.Subject()), due
}

func laneOf(subject string) events.Lane { return events.Lane(strings.Split(subject, ".")[2]) }

// deadlines sets up the timers. Everything else works without them, so a refusal is only a warning.
func (s *setup) deadlines(ctx context.Context) error {
	if s.noDeadlines.Load() {
		return nil
	}
	err := s.stream(ctx, s.settings.deadlineStream())
	if err == nil {
		err = s.mayWriteTimers(ctx)
	}
	if err == nil {
		err = s.consumer(ctx, deadlineStream, s.settings.deadlineConsumer())
	}
	if err == nil || IsTransient(err) || ctx.Err() != nil || s.DeadlineConsumer() != nil {
		return err
	}
	// A limit may be raised, or room freed, so each repair tries again after any other refusal.
	s.noDeadlines.Store(errors.Is(err, ErrDenied))
	s.log.Warn("deadline timers are off, so a job that waits for a summary can be answered late; "+
		"they need room for the stream "+deadlineStream+", and leave to use it and the subjects compact.deadline.>",
		"error", err)
	return nil
}

// mayWriteTimers tries the permission with a write that the stream is sure to refuse.
func (s *setup) mayWriteTimers(ctx context.Context) error {
	if s.DeadlineConsumer() != nil {
		return nil
	}
	probe := nats.NewMsg(events.Job{Tenant: "probe", ID: "probe"}.DeadlineSubject(events.Live))
	err := s.conn.Publish(ctx, probe, jetstream.WithExpectLastSequencePerSubject(math.MaxInt64))
	if errors.Is(err, ErrOccupied) || errors.Is(err, ErrFull) {
		return nil
	}
	return err
}
