package worker

import (
	"context"
	"slices"
	"time"
)

// brakeEvery is short, because a fleet can store many results between two checks.
const brakeEvery = time.Second

// brake keeps the results' stream shared among tenants, and tells the operator whose batch jobs wait for that.
// It is given the tenants that waited before, and returns those that wait now.
func (w *Worker) brake(ctx context.Context, before []string) []string {
	paused, err := w.store.ShareResults(ctx)
	switch {
	case ctx.Err() != nil, slices.Equal(paused, before):
	case len(paused) > 0:
		w.config.Log.Warn("batch jobs are paused, because the stream COMPACT_RESULT is over 80% full; wait for "+
			"results to expire, or pass --update-streams with a higher --max-storage-mib or a shorter --result-ttl",
			"tenants", paused, "error", err)
	default:
		w.config.Log.Info("batch jobs are taken again")
	}
	return paused
}
