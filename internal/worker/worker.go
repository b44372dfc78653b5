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
	// MaxBytes bounds the decoded events in flight; the default is 256 MiB. Each
	// stage and lane gets an equal share, and a larger event runs alone in its own.
	MaxBytes int64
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
	c.MaxBytes = cmp.Or(c.MaxBytes, 256<<20)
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
	config  Config
	nc      *nats.Conn
	store   *queue.Store
	sources []*source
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
	return w, config.Metrics.WatchBacklog(w.backlog)
}

func (w *Worker) backlog(ctx context.Context) ([]metrics.Backlog, error) {
	depths, err := w.store.Depths(ctx)
	var backlogs []metrics.Backlog
	for _, depth := range depths {
		backlogs = append(backlogs, metrics.Backlog{Stage: depth.Stage, Lane: depth.Lane, Events: int64(depth.Backlog)})
	}
	return backlogs, err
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
	for _, src := range w.sources {
		for range src.slots {
			loops.Go(func() {
				w.pull(fetching, working, src)
				stopFetching()
			})
		}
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
