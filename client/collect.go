package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
)

// Compact submits a job and waits for its result, until ctx ends.
//
// A transcript that does not fit is no error: check [Result.Fits]. A failed job
// returns both its result and an error that matches [ErrFailed].
func (c *Client) Compact(ctx context.Context, request Request) (result *Result, err error) {
	s, err := c.prepare(request)
	if err != nil {
		return nil, err
	}
	ctx, span := c.tracer.Start(ctx, "compact", trace.WithAttributes(tracing.OfRequest(s.event)...),
		trace.WithAttributes(tracing.Tenant.String(c.tenant), tracing.Lane.String(string(s.lane))))
	defer func() { endSpan(span, err) }()

	// Another process may collect a job that has a name, and would not have its transcript.
	if !s.named {
		s.options = []string{queue.HeaderOmitUnchanged}
	}
	waiter, err := c.conn.Listen(ctx, s.address)
	if err != nil {
		return nil, err
	}
	defer waiter.Close()
	repeat, err := c.submit(ctx, s)
	if err != nil {
		return nil, err
	}
	stored, err := waiter.Await(s.stamp(), repeat)
	if err != nil {
		return nil, err
	}
	return c.open(ctx, s.Job, stored, request.Transcript)
}

// Wait returns a submitted job's result as [Client.Compact] does. It creates no
// consumer and survives a reconnect. If the job is nowhere to be found for half a
// minute, it fails with [ErrUnknownJob].
func (c *Client) Wait(ctx context.Context, job Job) (result *Result, err error) {
	address, err := c.address(job)
	if err != nil {
		return nil, err
	}
	ctx, span := tracing.Receive.Start(ctx, c.tracer, address.ResultSubject())
	defer func() { endSpan(span, err) }()

	waiter, err := c.conn.Listen(ctx, address)
	if err != nil {
		return nil, err
	}
	defer waiter.Close()
	stored, err := c.conn.FinalResult(ctx, address, job.stamp())
	if errors.Is(err, queue.ErrNotFound) {
		stored, err = waiter.Await(job.stamp(), false)
	}
	if err != nil {
		return nil, err
	}
	return c.open(ctx, job, stored, nil)
}

// Result is [Client.Wait] without the waiting: it fails with [ErrNotReady] or [ErrUnknownJob].
func (c *Client) Result(ctx context.Context, job Job) (*Result, error) {
	address, err := c.address(job)
	if err != nil {
		return nil, err
	}
	stored, err := c.conn.Find(ctx, address, job.stamp())
	if err != nil {
		return nil, err
	}
	// The result's figures go on a span of its own, since the caller's may be about another job.
	ctx, span := tracing.Receive.Start(ctx, c.tracer, address.ResultSubject())
	defer span.End()
	return c.open(ctx, job, stored, nil)
}

func (c *Client) address(job Job) (events.Job, error) {
	address := events.Job{Tenant: c.tenant, ID: job.ID}
	if err := address.Validate(); err != nil {
		return address, invalid(err)
	}
	return address, nil
}

// open decodes a result. Sent is the job's transcript, if the caller has it.
func (c *Client) open(ctx context.Context, job Job, stored *queue.Message, sent []byte) (*Result, error) {
	if queue.StampOf(stored.Header).Conflicts(job.stamp()) {
		return nil, ErrJobConflict
	}
	body, err := c.conn.Unpack(ctx, stored)
	if err != nil {
		return nil, fmt.Errorf("read the result: %w", err)
	}
	decoded, err := queue.CodecOf(stored.Header).DecodeResult(body)
	if err != nil {
		return nil, err
	}
	tracing.RecordResult(trace.SpanFromContext(ctx), decoded)
	result := resultOf(job.ID, decoded)
	result.StoredAt = stored.Time
	result.Span = trace.SpanContextFromContext(tracing.Extract(context.Background(), stored.Header))
	if len(result.Transcript) == 0 && result.Status != StatusFailed {
		if sent == nil {
			return result, errors.New("the job left its transcript unchanged, and only its sender has that")
		}
		result.Transcript = bytes.Clone(sent)
	}
	return result, result.err()
}

// endSpan names an error by its kind alone. A failed result has already marked the span.
func endSpan(span trace.Span, err error) {
	defer span.End()
	if err == nil || errors.Is(err, ErrFailed) {
		return
	}
	name := "queue_error"
	for sentinel, kind := range map[error]string{
		ErrNoWorker:              "no_worker",
		ErrQueueFull:             "queue_full",
		ErrPermission:            "permission_denied",
		ErrJobConflict:           "job_conflict",
		context.Canceled:         "cancelled",
		context.DeadlineExceeded: "timeout",
	} {
		if errors.Is(err, sentinel) {
			name = kind
		}
	}
	tracing.MarkError(span, name)
}
