package worker

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// fetchWait bounds a pull, since one that a leader forgot is never answered.
const fetchWait = 4 * time.Second

// pull is one slot. It fetches only when it is free, because a job's lease runs while it waits in a buffer.
// The consumer is looked up for each fetch, since the supervisor may have recreated it.
func (w *Worker) pull(ctx context.Context, consumer func() jetstream.Consumer, serve func(jetstream.Msg)) {
	for failures := 0; ctx.Err() == nil && !w.nc.IsClosed(); {
		from := consumer()
		if from == nil { // the queue has no timers yet
			sleep(ctx, time.Second)
			continue
		}
		msg, err := fetch(ctx, from)
		switch {
		case err == nil:
			failures = 0
			serve(msg)
		case errors.Is(err, nats.ErrTimeout), errors.Is(err, context.DeadlineExceeded), ctx.Err() != nil:
		default:
			const logEvery = 100
			failures++
			if failures%logEvery == 5 { // a few failures are normal during an election
				w.config.Log.Warn("cannot fetch jobs", "stream", from.CachedInfo().Stream, "error", err)
			}
			w.supervisor.checkSoon()
			sleep(ctx, 250*time.Millisecond)
		}
	}
}

func fetch(ctx context.Context, consumer jetstream.Consumer) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchWait)
	defer cancel()
	return consumer.Next(jetstream.FetchContext(ctx))
}
