package worker

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/compactd/compactd/internal/queue"
)

// brakeEvery is short, because a fleet can store many results between two checks.
const brakeEvery = time.Second

// brake pauses batch jobs while the results' stream is nearly full. A full
// stream drops its oldest, so a large batch would push out results that nobody has collected yet.
type brake struct {
	store *queue.Store
	log   *slog.Logger
	isOn  atomic.Bool
}

func (b *brake) run(ctx context.Context) {
	for ctx.Err() == nil {
		sleep(ctx, brakeEvery)
		b.check(ctx)
	}
}

func (b *brake) check(ctx context.Context) {
	crowded, err := b.store.ResultsAreCrowded(ctx)
	if err != nil {
		return // the supervisor reports a stream that cannot be read
	}
	wasOn := b.isOn.Swap(crowded)
	switch {
	case crowded && !wasOn:
		b.log.Warn("batch jobs are paused, because the stream COMPACT_RESULT is over 80% full; wait for results " +
			"to expire, or pass --update-streams with a higher --max-storage-mib or a shorter --result-ttl")
	case !crowded && wasOn:
		b.log.Info("batch jobs are taken again")
	}
}
