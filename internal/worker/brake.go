package worker

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/queue"
)

// brakeEvery is short, because a fleet can store many results between two checks.
const brakeEvery = time.Second

// brake keeps the results' stream shared among tenants, and tells the operator whose batch jobs wait for that.
type brake struct {
	store  *queue.Store
	log    *slog.Logger
	paused []string
}

func (b *brake) run(ctx context.Context) {
	for ctx.Err() == nil {
		sleep(ctx, brakeEvery)
		b.check(ctx)
	}
}

func (b *brake) check(ctx context.Context) {
	paused, err := b.store.ShareResults(ctx)
	switch {
	case ctx.Err() != nil, slices.Equal(paused, b.paused):
	case len(paused) > 0:
		b.log.Warn("batch jobs are paused, because the stream COMPACT_RESULT is over 80% full; wait for results "+
			"to expire, or pass --update-streams with a higher --max-storage-mib or a shorter --result-ttl",
			"tenants", paused, "error", err)
	default:
		b.log.Info("batch jobs are taken again")
	}
	b.paused = paused
}
