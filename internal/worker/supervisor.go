package worker

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/compactd/compactd/internal/queue"
)

// superviseEvery keeps a deleted stream or consumer from being missing for more than half a minute.
const superviseEvery = 10 * time.Second

// supervisor recreates what the queue has lost, and knows whether a job could be answered.
type supervisor struct {
	store *queue.Store
	log   *slog.Logger
	wake  chan struct{}
	// problem is why no job could be answered at the last check, or nil.
	problem atomic.Pointer[error]
}

func newSupervisor(store *queue.Store, log *slog.Logger) *supervisor {
	return &supervisor{store: store, log: log, wake: make(chan struct{}, 1)}
}

// checkSoon asks for a check ahead of time, after something has failed.
func (s *supervisor) checkSoon() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *supervisor) run(ctx context.Context) {
	for ctx.Err() == nil {
		s.check(ctx)
		sleep(ctx, time.Second) // however many slots are failing
		select {
		case <-time.After(superviseEvery - time.Second):
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

func (s *supervisor) check(ctx context.Context) {
	checkCtx, cancel := context.WithTimeout(ctx, superviseEvery)
	defer cancel()
	err := s.store.Repair(checkCtx)
	if err == nil {
		err = s.store.Check(checkCtx)
	}
	switch before := s.err(); {
	case ctx.Err() != nil:
		return
	case err != nil && (before == nil || before.Error() != err.Error()):
		s.log.Error("the worker cannot answer jobs", "error", err)
	case err == nil && before != nil:
		s.log.Info("the worker can answer jobs again")
	}
	s.problem.Store(&err)
	if err != nil {
		s.checkSoon()
	}
}

func (s *supervisor) err() error {
	if problem := s.problem.Load(); problem != nil {
		return *problem
	}
	return nil
}

// sleep reports false if ctx ended before the pause did.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
