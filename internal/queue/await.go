package queue

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

// Waiter waits for one job's result, with no consumer. The server announces a
// result at most once, so that is only a wake-up: the truth is read from the stream.
type Waiter struct {
	conn *Conn
	job  events.Job
	sub  *nats.Subscription
	wake chan *nats.Msg
	// ctx ends when the caller's does, or when the subscription is denied.
	ctx  context.Context
	done func()
}

// Listen starts to listen for a job's result, until ctx ends or the waiter is closed.
func (c *Conn) Listen(ctx context.Context, job events.Job) (*Waiter, error) {
	w := &Waiter{conn: c, job: job, wake: make(chan *nats.Msg, 8)}
	w.ctx, w.done = c.denials.watch(ctx, job.DoneSubject(), 0)
	var err error
	if w.sub, err = c.nc.ChanSubscribe(job.DoneSubject(), w.wake); err != nil {
		w.done()
		return nil, err
	}
	return w, nil
}

// Close stops listening.
func (w *Waiter) Close() {
	_ = w.sub.Unsubscribe() // it fails only when the connection is gone, and the subscription with it
	w.done()
}

// Wait returns the stored result once it settles the attempt, or [ErrNotFound] when
// its patience ends. Pass mayExist unless the job is known to have had no result at Listen.
func (w *Waiter) Wait(attempt Stamp, mayExist bool, patience time.Duration) (*Message, error) {
	const poll, lag = time.Second, 2 * time.Millisecond
	reconnected := w.conn.nc.StatusChanged(nats.CONNECTED, nats.CLOSED)
	defer w.conn.nc.RemoveStatusListener(reconnected)

	var announced uint64
	giveUp := time.After(patience)
	pause := lag
	for look := mayExist; ; look = true {
		var seen uint64
		if look {
			m, err := w.conn.Get(w.ctx, resultStream, w.job.ResultSubject())
			switch {
			case err == nil && m.Settles(attempt):
				return m, nil
			case err == nil:
				seen = m.Sequence
			case !errors.Is(err, ErrNotFound) && !IsPassing(err):
				return nil, denialOr(w.ctx, err)
			}
		}
		if pause = min(2*pause, poll); seen >= announced {
			pause = poll
		}
		select {
		case wake := <-w.wake:
			announced, _ = strconv.ParseUint(wake.Header.Get(jetstream.SequenceHeader), 10, 64) // zero leaves it to the poll
			pause = lag
		case <-reconnected:
		case <-giveUp:
			return nil, ErrNotFound
		case <-time.After(pause):
		case <-w.ctx.Done():
			return nil, context.Cause(w.ctx)
		}
	}
}
