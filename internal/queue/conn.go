// Package queue keeps events, payloads and results on JetStream.
//
// [Conn] does only what a tenant may do: it publishes, and reads single
// messages by subject. [Store] adds what workers and operators need.
package queue

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// requestTimeout bounds one exchange with the server, so that a lost one is tried again.
const requestTimeout = 5 * time.Second

// Conn is a connection to the queue.
type Conn struct {
	nc      *nats.Conn
	js      jetstream.JetStream
	denials *denials
}

// NewConn wraps a NATS connection, and adds to its error handler so as to hear of denied permissions.
func NewConn(nc *nats.Conn) (*Conn, error) {
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	return &Conn{nc: nc, js: js, denials: watchDenials(nc)}, nil
}

// Message is a stored message.
type Message struct {
	Subject  string
	Header   nats.Header
	Data     []byte
	Sequence uint64
	Time     time.Time
}

// Get returns the last message on a subject. Any replica may answer, so it can be a few milliseconds stale.
func (c *Conn) Get(ctx context.Context, stream, subject string) (*Message, error) {
	reply, err := c.request(ctx, "$JS.API.DIRECT.GET."+stream+"."+subject, nil)
	if err != nil {
		return nil, err
	}
	switch status := reply.Header.Get("Status"); {
	case status == "404":
		return nil, ErrNotFound
	case status != "":
		return nil, fmt.Errorf("read %s: %s %s", subject, status, reply.Header.Get("Description"))
	}
	m := &Message{Subject: subject, Header: reply.Header, Data: reply.Data}
	m.Sequence, err = strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", subject, err)
	}
	// An unreadable time stays zero, which callers treat as long ago.
	m.Time, _ = time.Parse(time.RFC3339Nano, reply.Header.Get(jetstream.TimeStampHeaer))
	return m, nil
}

func (c *Conn) request(ctx context.Context, subject string, body []byte) (*nats.Msg, error) {
	ctx, done := c.denials.watch(ctx, subject, requestTimeout)
	defer done()
	reply, err := c.nc.RequestWithContext(ctx, subject, body)
	return reply, denialOr(ctx, err)
}

// Publish stores a message. It tries again through a change of leader, until ctx ends.
func (c *Conn) Publish(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) error {
	return c.retry(ctx, msg.Subject, func() error { return c.publishOnce(ctx, msg, options...) })
}

func (c *Conn) publishOnce(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) error {
	ctx, done := c.denials.watch(ctx, msg.Subject, requestTimeout)
	defer done()
	_, err := c.js.PublishMsg(ctx, msg, append(options, jetstream.WithRetryAttempts(0))...)
	return classifyRefusal(streamOf(msg.Subject), denialOr(ctx, err))
}

// retry repeats an operation on a subject while its errors are transient, until ctx ends.
// It gives up with [ErrNoStreams] if the subject's stream does not exist.
func (c *Conn) retry(ctx context.Context, subject string, operation func() error) error {
	const maxMisses = 4 // about half a second: a server that has just started needs a moment
	misses := 0
	return backoff.Retry(func() error {
		err := operation()
		if noResponders(err) && !c.streamsExist(ctx, subject) {
			misses++
		}
		if misses > maxMisses {
			return backoff.Permanent(ErrNoStreams)
		}
		if err != nil && !IsTransient(err) {
			return backoff.Permanent(err)
		}
		return err
	}, Pauses(ctx, 40*time.Millisecond, time.Second))
}

// Pauses spaces out the tries of an operation until ctx ends. They double from the first up to the longest.
func Pauses(ctx context.Context, first, longest time.Duration) backoff.BackOff {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(first), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(longest), backoff.WithMaxElapsedTime(0))
	return backoff.WithContext(pauses, ctx)
}

// streamsExist tells an election from a server with no streams: replicas answer direct gets without a leader.
func (c *Conn) streamsExist(ctx context.Context, subject string) bool {
	_, err := c.Get(ctx, streamOf(subject), subject)
	return !noResponders(err)
}

// Read is [Conn.Get], tried again through transient errors.
func (c *Conn) Read(ctx context.Context, subject string) (m *Message, err error) {
	err = c.retry(ctx, subject, func() error {
		m, err = c.Get(ctx, streamOf(subject), subject)
		return err
	})
	return m, err
}
