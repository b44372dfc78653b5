package worker

import (
	"context"
	"math/rand/v2"
	"time"
)

// sweepEvery is also how long a sender may take between its last chunk and its event.
const sweepEvery = time.Hour

// sweep deletes chunks that nothing refers to. Workers start at random, so that a fleet does not sweep at once.
func (w *Worker) sweep(ctx context.Context) {
	for pause := time.Minute + rand.N(sweepEvery/4); sleep(ctx, pause); pause = sweepEvery {
		if err := w.store.Sweep(ctx, sweepEvery); err != nil && ctx.Err() == nil {
			w.config.Log.Warn("cannot sweep unused chunks", "error", err)
		}
	}
}
