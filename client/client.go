// Package client is how a Go agent uses compactd.
//
// [Client.Compact] sends a transcript and waits for its result. An agent that
// would rather keep working calls [Client.Submit], and later [Client.Wait]
// and [Result.Splice].
package client

import (
	"errors"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
)

// Errors to test for with [errors.Is].
var (
	// ErrInvalid means that the request, or the transcript in it, is at fault.
	ErrInvalid = errors.New("invalid request")
	// ErrFailed comes with a result whose status is [StatusFailed].
	ErrFailed = errors.New("the job failed")
	// ErrNoWorker means that no worker has ever run on this server.
	ErrNoWorker = queue.ErrNoStreams
	// ErrQueueFull means that the job was not accepted.
	ErrQueueFull = queue.ErrFull
	// ErrStorageFull means that the job was not accepted for lack of storage. It matches [ErrQueueFull] too.
	ErrStorageFull = queue.ErrStorageFull
	// ErrPermission means that the server refused this user a subject.
	ErrPermission = queue.ErrDenied
	// ErrJobConflict means that the job's id belongs to another transcript or other settings.
	ErrJobConflict = queue.ErrJobConflict
	// ErrNotReady means that the job is queued or running.
	ErrNotReady = queue.ErrNotReady
	// ErrUnknownJob means that the job is neither queued nor answered.
	ErrUnknownJob = queue.ErrUnknownJob
)

// Client submits jobs for one tenant. It is safe for concurrent use.
type Client struct {
	conn   *queue.Conn
	tenant string
	tracer trace.Tracer
}

// Option configures a [Client].
type Option func(*Client)

// WithTenant sets the tenant. The default is "default".
func WithTenant(tenant string) Option { return func(c *Client) { c.tenant = tenant } }

// WithTracerProvider sets where spans go. The default is OpenTelemetry's global provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(c *Client) { c.tracer = provider.Tracer(tracing.Scope) }
}

// New returns a client on a connection that the caller owns and closes. Make one
// for each tenant and keep it: it adds to the connection's error handler, which
// is the only place where the server says that a permission was denied.
func New(nc *nats.Conn, options ...Option) (*Client, error) {
	c := &Client{tenant: events.DefaultTenant, tracer: otel.Tracer(tracing.Scope)}
	for _, option := range options {
		option(c)
	}
	if err := events.CheckName("tenant", c.tenant); err != nil {
		return nil, invalid(err)
	}
	conn, err := queue.NewConn(nc)
	if err != nil {
		return nil, err
	}
	c.conn = conn
	return c, nil
}

// marked is an error that also matches sentinels, without repeating their text.
type marked struct {
	text      string
	sentinels []error
}

func (m *marked) Error() string   { return m.text }
func (m *marked) Unwrap() []error { return m.sentinels }

func invalid(err error) error {
	return &marked{events.AsFailure(err, events.InvalidEvent).Message, []error{ErrInvalid}}
}
