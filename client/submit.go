package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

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

func (j Job) stamp() queue.Stamp { return queue.Stamp{InputHash: j.Digest, Attempt: j.Attempt} }

// Submit queues a job and returns once the server has stored it. Submitting the
// same job again is safe at any time, and repeats no work that has a result.
func (c *Client) Submit(ctx context.Context, request Request) (Job, error) {
	s, err := c.prepare(request)
	if err != nil {
		return Job{}, err
	}
	if _, err := c.submit(ctx, s); err != nil {
		return Job{}, err
	}
	return s.Job, nil
}

type submission struct {
	Job
	address events.Job
	lane    events.Lane
	event   *events.Request
	// named is true if the caller chose the id. Only such a job can have been submitted before.
	named   bool
	options []string
}

func (c *Client) prepare(request Request) (*submission, error) {
	s := &submission{
		address: events.Job{Tenant: c.tenant, ID: cmp.Or(request.JobID, rand.Text())},
		lane:    events.Lane(cmp.Or(request.Lane, LaneLive)),
		event:   request.event(),
		named:   request.JobID != "",
	}
	if s.lane != events.Live && s.lane != events.Batch {
		return nil, invalid(fmt.Errorf("the lane is %q; use live or batch", s.lane))
	}
	err := cmp.Or(s.address.Validate(), s.event.Validate(), transcript.CheckSize(len(request.Transcript)))
	if err != nil {
		return nil, invalid(err)
	}
	s.Job = Job{ID: s.address.ID, Attempt: s.event.Attempt, Digest: s.event.InputHash()}
	return s, nil
}

// submit queues a job, unless it finds that it is a repeat of one that is queued or answered.
func (c *Client) submit(ctx context.Context, s *submission) (repeat bool, err error) {
	attributes := append(tracing.OfRequest(s.event), tracing.Lane.String(string(s.lane)))
	ctx, span := tracing.Publish.Start(ctx, c.tracer, s.address.WorkSubject(events.PrePass, s.lane), attributes...)
	defer func() { endSpan(span, err) }()

	if s.named {
		repeat, err = c.conn.IsRepeat(ctx, s.address, s.stamp())
		if repeat || err != nil {
			return repeat, err
		}
	}
	body, err := events.Msgpack.EncodeRequest(s.event)
	if err != nil {
		return false, err
	}
	return false, c.conn.Enqueue(ctx, s.address, s.lane, s.stamp(), body, s.options...)
}

// WhyBatchWaits returns a sentence on what keeps this tenant's batch jobs from running, or "" if nothing does.
func (c *Client) WhyBatchWaits(ctx context.Context) string {
	return c.conn.WhyBatchWaits(ctx, c.tenant)
}
