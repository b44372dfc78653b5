package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/transcript"
)

// Job is a submitted job. Keep it, as JSON if need be, to collect the result from any process.
type Job struct {
	ID string `json:"id"`
	// Attempt is the lowest attempt whose retryable result will do.
	Attempt int `json:"attempt,omitempty"`
	// Digest, if set, makes sure that the result is of this very input.
	Digest string `json:"digest,omitempty"`
}

func (j Job) stamp() queue.Stamp { return queue.Stamp{Digest: j.Digest, Attempt: j.Attempt} }

// Submit queues a job and returns once the server has stored it. Submitting the
// same job again is safe at any time, and repeats no work that has a result.
func (c *Client) Submit(ctx context.Context, request Request) (Job, error) {
	s, err := c.prepare(request)
	if err != nil {
		return Job{}, err
	}
	if err := c.submit(ctx, s); err != nil {
		return Job{}, err
	}
	return s.Job, nil
}

type submission struct {
	Job
	address events.Job
	lane    events.Lane
	event   *events.Request
	// named jobs may have been submitted before.
	named bool
}

func (c *Client) prepare(request Request) (*submission, error) {
	s := &submission{event: request.event(), lane: events.Lane(cmp.Or(request.Lane, LaneLive)), named: request.JobID != ""}
	s.address = events.Job{Tenant: c.tenant, ID: cmp.Or(request.JobID, rand.Text())}
	if s.lane != events.Live && s.lane != events.Batch {
		return nil, invalid(fmt.Errorf("the lane is %q; use live or batch", s.lane))
	}
	if err := cmp.Or(s.address.Validate(), s.event.Validate(), transcript.CheckSize(len(request.Transcript))); err != nil {
		return nil, invalid(err)
	}
	s.Job = Job{ID: s.address.ID, Attempt: s.event.Attempt, Digest: s.event.Digest()}
	return s, nil
}

func (c *Client) submit(ctx context.Context, s *submission) (err error) {
	subject := s.address.WorkSubject(events.PrePass, s.lane)
	ctx, span := tracing.Publish.Start(ctx, c.tracer, subject, append(tracing.OfRequest(s.event), tracing.Lane.String(string(s.lane)))...)
	defer func() { endSpan(span, err) }()

	if known, err := c.alreadySubmitted(ctx, s); known || err != nil {
		return err
	}
	body, err := events.Msgpack.EncodeRequest(s.event)
	if err != nil {
		return err
	}
	msg := &nats.Msg{Subject: subject, Data: body, Header: nats.Header{queue.HeaderContentType: {string(events.Msgpack)}}}
	s.stamp().Write(msg.Header)
	tracing.Inject(ctx, msg.Header)
	if err := c.conn.Pack(ctx, msg, queue.Packing{}); err != nil {
		return err
	}
	for {
		if err := c.conn.Publish(ctx, msg); !errors.Is(err, queue.ErrOccupied) {
			return err
		}
		if known, err := c.holds(ctx, subject, s); known || err != nil {
			return err
		}
		// A lower attempt is still on its way out of the queue.
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// alreadySubmitted looks for the job wherever it could be, in the order that it moves.
func (c *Client) alreadySubmitted(ctx context.Context, s *submission) (bool, error) {
	const uniqueDigits = 24
	if !s.named {
		return false, nil
	}
	subjects := []string{s.address.ResultSubject()}
	// An id made from the digest cannot belong to another input, and workers drop repeats.
	if !strings.Contains(s.ID, s.Digest[:uniqueDigits]) {
		subjects = append(queueSubjects(s.address), subjects...)
	}
	for _, subject := range subjects {
		if known, err := c.holds(ctx, subject, s); known || err != nil {
			return known, err
		}
	}
	return false, nil
}

func queueSubjects(job events.Job) (subjects []string) {
	for _, stage := range events.Stages() {
		for _, lane := range events.Lanes() {
			subjects = append(subjects, job.WorkSubject(stage, lane))
		}
	}
	return subjects
}

// holds reports whether the message on a subject makes the submission needless.
func (c *Client) holds(ctx context.Context, subject string, s *submission) (bool, error) {
	m, err := c.conn.Read(ctx, subject)
	if errors.Is(err, queue.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	switch there := queue.StampOf(m.Header); {
	case there.Conflicts(s.stamp()):
		return false, ErrJobConflict
	case subject == s.address.ResultSubject():
		return m.Settles(s.stamp()), nil
	default:
		return there.Attempt >= s.Attempt, nil
	}
}
