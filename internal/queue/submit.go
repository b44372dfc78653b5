package queue

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/tracing"
)

// ErrJobConflict means that a job's id is in use for another input.
var ErrJobConflict = errors.New("this job id was used for a different transcript or different settings; use a new id")

// IsRepeat reports whether this attempt at a job is queued or answered already, and so need not
// be sent. It fails with [ErrJobConflict] if the job's id is in use for another input.
func (c *Conn) IsRepeat(ctx context.Context, job events.Job, stamp Stamp) (bool, error) {
	subjects := []string{job.ResultSubject()}
	// An id made from the input's hash cannot belong to another input, and workers
	// drop repeats, so the queues need not be searched for it.
	if !namedAfterInput(job, stamp) {
		subjects = append(workSubjects(job), subjects...)
	}
	for _, subject := range subjects {
		repeat, err := c.isRepeatOf(ctx, subject, stamp)
		if repeat || err != nil {
			return repeat, err
		}
	}
	return false, nil
}

func namedAfterInput(job events.Job, stamp Stamp) bool {
	const uniqueDigits = 24
	return len(stamp.InputHash) >= uniqueDigits && strings.Contains(job.ID, stamp.InputHash[:uniqueDigits])
}

// isRepeatOf reports whether the event or result on a subject makes the attempt needless.
func (c *Conn) isRepeatOf(ctx context.Context, subject string, stamp Stamp) (bool, error) {
	m, err := c.Read(ctx, subject)
	switch {
	case errors.Is(err, ErrNotFound):
		return false, nil
	case err != nil:
		return false, err
	case StampOf(m.Header).Conflicts(stamp):
		return false, ErrJobConflict
	case streamOf(subject) == resultStream:
		return m.IsFinalFor(stamp), nil
	}
	return StampOf(m.Header).covers(stamp), nil
}

// Enqueue queues an event, whose body is msgpack, for the pre-pass. If the same or a higher attempt
// is in that queue, it does nothing. If a lower one is, it waits for that to leave.
// Each option is a header to turn on, such as [HeaderOmitUnchanged].
func (c *Conn) Enqueue(
	ctx context.Context, job events.Job, lane events.Lane, stamp Stamp, body []byte, options ...string,
) error {
	msg := nats.NewMsg(job.WorkSubject(events.PrePass, lane))
	inline := strconv.Itoa(min(len(body), c.inlineLimit()))
	if lane == events.Batch && c.ask(ctx, askSubject(job.Tenant, "batch_jobs", askPlace), inline) == answerFull {
		return shareTaken(streamOf(msg.Subject))
	}
	msg.Data = body
	msg.Header.Set(HeaderContentType, string(events.Msgpack))
	msg.Header.Set(HeaderAccept, "zstd")
	for _, option := range options {
		msg.Header.Set(option, "true")
	}
	stamp.Write(msg.Header)
	tracing.Inject(ctx, msg.Header)
	if err := c.Pack(ctx, msg, Packing{Ask: true}); err != nil {
		c.abandon(ctx, msg)
		return err
	}
	err := c.publishEvent(ctx, msg, stamp)
	if err != nil && !mayHaveArrived(err) {
		c.abandon(ctx, msg)
	}
	return err
}

func (c *Conn) publishEvent(ctx context.Context, msg *nats.Msg, stamp Stamp) error {
	return backoff.Retry(func() error {
		if err := c.Publish(ctx, msg); !errors.Is(err, ErrOccupied) {
			return backoff.Permanent(err)
		}
		if repeat, err := c.isRepeatOf(ctx, msg.Subject, stamp); repeat || err != nil {
			return backoff.Permanent(err)
		}
		return ErrOccupied
	}, backoff.WithContext(backoff.NewConstantBackOff(50*time.Millisecond), ctx))
}
