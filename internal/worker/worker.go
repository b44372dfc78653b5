// Package worker takes jobs from the queue, runs them, and stores one result for each.
package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/metrics"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/summary"
)

// Config configures a worker. The zero value serves everything, with no summarizer.
type Config struct {
	Summarizer summary.Summarizer
	Streams    queue.Settings
	// Lanes and Stages limit what the worker serves.
	Lanes  []events.Lane
	Stages []events.Stage
	// Slots is how many live pre-pass jobs run at once; the default is twice the
	// cores. Batch jobs get half as many. More only adds memory.
	Slots int
	// LLMSlots is how many summarize jobs run at once; the default is 16. Too many invite 429s.
	LLMSlots int
	// MaxBytes sets how much memory running jobs may take: three times as much, in all. The default is 256 MiB.
	MaxBytes int64
	// StoragePatience is how long a finished result waits for room before its job fails; the default is 2 minutes.
	// Too short, and a passing shortage wastes summaries; too long, and a lasting one holds up the backlog.
	StoragePatience time.Duration
	// Drain is how long jobs may finish after a stop before they are handed back. Zero hands them back at once.
	Drain   time.Duration
	Metrics *metrics.Recorder
	Tracer  trace.Tracer
	Log     *slog.Logger
}

func (c Config) withDefaults() Config {
	if len(c.Lanes) == 0 {
		c.Lanes = events.Lanes()
	}
	if len(c.Stages) == 0 {
		c.Stages = events.Stages()
	}
	c.Slots = cmp.Or(c.Slots, 2*runtime.GOMAXPROCS(0))
	c.MaxBytes = cmp.Or(c.MaxBytes, defaultMaxBytes)
	c.StoragePatience = cmp.Or(c.StoragePatience, 2*time.Minute)
	c.LLMSlots = cmp.Or(c.LLMSlots, 16)
	if c.Tracer == nil {
		c.Tracer = noop.NewTracerProvider().Tracer("")
	}
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	return c
}

// Worker serves jobs.
type Worker struct {
	config       Config
	nc           *nats.Conn
	store        *queue.Store
	sources      []*source
	memory       *memory
	supervisor   *supervisor
	timerSources map[events.Lane]*source
}

// New creates whatever the queue lacks, and returns a worker that is ready to run.
func New(ctx context.Context, nc *nats.Conn, config Config) (*Worker, error) {
	conn, err := queue.NewConn(nc)
	if err != nil {
		return nil, err
	}
	w := &Worker{config: config.withDefaults(), nc: nc}
	w.store, err = conn.Setup(ctx, w.config.Streams, w.config.Log)
	if err != nil {
		return nil, err
	}
	w.sources = w.newSources()
	w.memory = newMemory(w.sources, w.config.MaxBytes)
	w.timerSources = w.newTimerSources()
	w.supervisor = newSupervisor(w.store, w.config.Log)
	return w, config.Metrics.WatchQueue(w.store.Status)
}

// Ready returns nil if the worker could answer a job, and otherwise why not.
func (w *Worker) Ready() error {
	if !w.nc.IsConnected() {
		return errors.New("not connected to NATS")
	}
	return w.supervisor.err()
}

var errStopping = errors.New("the worker is stopping")

// Run serves until ctx ends. Then it fetches no more, lets jobs finish for the
// drain time, and hands back the rest. It fails if the connection closes for good.
func (w *Worker) Run(ctx context.Context) error {
	fetching, stopFetching := context.WithCancel(ctx)
	defer stopFetching()
	working, stopWorking := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stopWorking(nil)

	var loops sync.WaitGroup
	loops.Go(func() { w.sweep(fetching) })
	loops.Go(func() { w.supervisor.run(fetching) })
	paused := w.brake(fetching, nil) // before any job is fetched
	loops.Go(func() {
		for sleep(fetching, brakeEvery) {
			paused = w.brake(fetching, paused)
		}
	})
	startSlots := func(slots int, consumer func() jetstream.Consumer, serve func(jetstream.Msg)) {
		for range slots {
			loops.Go(func() {
				w.pull(fetching, consumer, serve)
				stopFetching()
			})
		}
	}
	startSlots(w.config.Slots, w.store.DeadlineConsumer, func(timer jetstream.Msg) {
		if err := w.serveTimer(working, timer); err != nil {
			w.config.Log.Warn("cannot acknowledge a deadline's timer", "error", err)
		}
	})
	for _, src := range w.sources {
		consumer := func() jetstream.Consumer { return w.store.Consumer(src.stage, src.lane) }
		startSlots(src.slots, consumer, func(msg jetstream.Msg) { w.serveEvent(working, src, msg) })
	}

	<-fetching.Done()
	drain := time.AfterFunc(w.config.Drain, func() { stopWorking(errStopping) })
	defer drain.Stop()
	loops.Wait()
	if ctx.Err() == nil {
		return errors.Join(errors.New("the connection to NATS has closed"), w.nc.LastError())
	}
	return nil
}
