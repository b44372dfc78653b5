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
func (w *Worker) pull(fetching, working context.Context, src *source) {
	for failures := 0; fetching.Err() == nil && !w.nc.IsClosed(); {
		msg, err := fetch(fetching, src.consumer)
		switch {
		case err == nil:
			failures = 0
			w.serve(working, src, msg)
		case errors.Is(err, nats.ErrTimeout), errors.Is(err, context.DeadlineExceeded), fetching.Err() != nil:
		default:
			const logEvery = 100
			failures++
			if failures%logEvery == 5 { // a few failures are normal during an election
				w.config.Log.Warn("cannot fetch jobs", "stage", src.stage, "lane", src.lane, "error", err)
			}
			select {
			case <-time.After(250 * time.Millisecond):
			case <-fetching.Done():
			}
		}
	}
}

func fetch(ctx context.Context, consumer jetstream.Consumer) (jetstream.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchWait)
	defer cancel()
	return consumer.Next(jetstream.FetchContext(ctx))
}
