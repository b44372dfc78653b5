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
	w.sub, err = c.nc.ChanSubscribe(job.DoneSubject(), w.wake)
	if err != nil {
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

// Await is [Waiter.Wait] with no timeout. Now and then it makes sure that the job
// still exists, and fails with [ErrUnknownJob] if it does not.
func (w *Waiter) Await(attempt Stamp, mayExist bool) (*Message, error) {
	const checkEvery = 15 * time.Second
	wasMissing := false
	for {
		stored, err := w.Wait(attempt, mayExist, checkEvery)
		if !errors.Is(err, ErrNotFound) {
			return stored, err
		}
		_, err = w.conn.Find(w.ctx, w.job, attempt)
		missing := errors.Is(err, ErrUnknownJob)
		if missing && wasMissing { // one miss could be a replica that lags
			return nil, err
		}
		wasMissing = missing
		mayExist = true
	}
}

// Wait returns the stored result once it is final for the attempt, or [ErrNotFound] after
// the timeout. Pass mayExist unless the job is known to have had no result at Listen.
func (w *Waiter) Wait(attempt Stamp, mayExist bool, timeout time.Duration) (*Message, error) {
	const poll, lag = time.Second, 2 * time.Millisecond
	reconnected := w.conn.nc.StatusChanged(nats.CONNECTED, nats.CLOSED)
	defer w.conn.nc.RemoveStatusListener(reconnected)

	var announced uint64
	giveUp := time.After(timeout)
	pause := lag
	for look := mayExist; ; look = true {
		var seen uint64
		if look {
			m, err := w.conn.Get(w.ctx, resultStream, w.job.ResultSubject())
			switch {
			case err == nil && m.IsFinalFor(attempt):
				return m, nil
			case err == nil:
				seen = m.Sequence
			case !errors.Is(err, ErrNotFound) && !IsTransient(err):
				return nil, denialOr(w.ctx, err)
			}
		}
		// Poll quickly only while an announced result has yet to reach the replica that answers.
		pause = min(2*pause, poll)
		if seen >= announced {
			pause = poll
		}
		select {
		case wake := <-w.wake:
			// If the sequence is unreadable, the slow poll still finds the result.
			announced, _ = strconv.ParseUint(wake.Header.Get(jetstream.SequenceHeader), 10, 64)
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
