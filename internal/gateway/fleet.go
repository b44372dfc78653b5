package gateway

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/tracing"
)

// fleet is the workers, as the gateway sees them. Whatever goes wrong there is logged, and gives no result.
type fleet struct {
	nc     *nats.Conn
	config Config
	// background counts the jobs that are being published or followed. Closing ends when they are to stop.
	background sync.WaitGroup
	closing    context.Context
	stop       context.CancelFunc
	// underway holds a channel for each of those by its id, which is closed when it ends.
	underway sync.Map
	// unsummarized holds the jobs whose results are known to have no summary.
	unsummarized *lru.Cache[string, bool]
	// cores bounds the compactions that run in this process.
	cores *semaphore.Weighted

	mu      sync.Mutex
	clients map[string]*client.Client
}

// maxTenants bounds the clients, each of which stays with the connection, when headers may name any tenant.
const maxTenants = 10_000

func newFleet(nc *nats.Conn, config Config) *fleet {
	cores := semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))
	f := &fleet{nc: nc, config: config, cores: cores, clients: map[string]*client.Client{}}
	f.closing, f.stop = context.WithCancel(context.Background())
	f.unsummarized, _ = lru.New[string, bool](maxTenants) // it fails only for a size below one
	return f
}

func (f *fleet) close() {
	f.stop()
	f.background.Wait()
}

// inBackground works on a job for as long as the gateway runs, whether or not the agent waits.
func (f *fleet) inBackground(ctx context.Context, id string, work func(context.Context)) {
	done := make(chan struct{})
	if _, isUnderway := f.underway.LoadOrStore(id, done); isUnderway {
		return
	}
	ctx = trace.ContextWithSpanContext(f.closing, trace.SpanContextFromContext(ctx))
	f.background.Go(func() {
		defer close(done)
		defer f.underway.Delete(id)
		work(ctx)
	})
}

// awaitBackground waits until the deadline for this gateway's own work on a job.
func (f *fleet) awaitBackground(ctx context.Context, id string, deadline time.Time) {
	if done, isUnderway := f.underway.Load(id); isUnderway {
		select {
		case <-done.(chan struct{}):
		case <-time.After(time.Until(deadline)):
		case <-ctx.Done():
		}
	}
}

// usefulFor is how late a summary may be. After that it is of no use, even to the next cut.
const usefulFor = 15 * time.Minute

// isReachable is false in a dry run, which must neither wait nor pay for summaries.
func (f *fleet) isReachable() bool { return f.nc.IsConnected() && !f.config.DryRun }

var errUnreachable = errors.New("the queue cannot be reached")

func (f *fleet) clientOf(tenant string) (*client.Client, error) {
	if !f.isReachable() {
		return nil, errUnreachable
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.clients[tenant]; c != nil {
		return c, nil
	}
	if len(f.clients) == maxTenants {
		return nil, errors.New("too many tenants have used this gateway")
	}
	c, err := client.New(f.nc, client.WithTenant(tenant), client.WithTracerProvider(f.config.Traces))
	if err == nil {
		f.clients[tenant] = c
	}
	return c, err
}

// publish reports whether the job is queued or answered. It goes on if the agent leaves, so that a retry can join it.
func (f *fleet) publish(ctx context.Context, tenant string, event client.Request) bool {
	event.Deadline = time.Now().Add(usefulFor)
	event.Options.Explain = true // for publisher explain
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(f.config.Wait, f.config.BrokerTimeout))
	defer cancel()
	c, err := f.clientOf(tenant)
	if err != nil {
		return false
	}
	_, err = c.Submit(ctx, event)
	if errors.Is(err, client.ErrJobConflict) {
		return true // another replica published the same turns, under its own estimate
	}
	f.logFailure(ctx, "the event could not be published", err)
	return err == nil
}

// await returns a job's result, or nil if there is no such job or its result has not come by the deadline.
func (f *fleet) await(ctx context.Context, tenant, id string, deadline time.Time) *client.Result {
	// Waiting would take a job that was never stored for one that is slow.
	result, err := f.collect(ctx, tenant, id)
	if errors.Is(err, client.ErrNotReady) {
		return f.wait(ctx, tenant, id, deadline)
	}
	if err != nil {
		return nil
	}
	return result
}

// wait is [fleet.await] for a job that is known to be stored.
func (f *fleet) wait(ctx context.Context, tenant, id string, deadline time.Time) *client.Result {
	c, err := f.clientOf(tenant)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	result, err := c.Wait(ctx, client.Job{ID: id})
	f.logFailure(ctx, "no result came from the fleet", err)
	if err != nil {
		return nil
	}
	return result
}

func (f *fleet) collect(ctx context.Context, tenant, id string) (*client.Result, error) {
	c, err := f.clientOf(tenant)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, f.config.BrokerTimeout)
	defer cancel()
	return c.Result(ctx, client.Job{ID: id})
}

// summaryIn returns a job's result if that is ready and has a summary, or else nil.
func (f *fleet) summaryIn(ctx context.Context, tenant, id string) *client.Result {
	if f.unsummarized.Contains(id) {
		return nil
	}
	result, err := f.collect(ctx, tenant, id)
	if err != nil {
		return nil
	}
	if result.Status != client.StatusSummarized {
		f.unsummarized.Add(id, true)
		return nil
	}
	return result
}

// standIn compacts in this process, with no model. It returns nil if that fails.
func (f *fleet) standIn(ctx context.Context, event client.Request) *client.Result {
	// It takes milliseconds, and is what remains once the time for waiting has run out.
	ctx = context.WithoutCancel(ctx)
	result, err := f.compactHere(ctx, pipelineRequest(event))
	if err == nil && result.Status == events.Failed {
		err = errors.New(result.Reason)
	}
	f.logFailure(ctx, "the prompt could not be compacted", err)
	if err != nil {
		return nil
	}
	// The fleet may have a model all the same, and send a summary later.
	missing := ""
	if result.LLMError != "" && event.Options.Summarizer != client.SummarizerNone {
		missing = events.Fail(events.DeadlinePassed, "the fleet gave no result in time").Error()
	}
	return &client.Result{Status: client.Status(result.Status), Transcript: result.Transcript, LLMError: missing}
}

// pipelineRequest returns an event in the form that the pipeline takes.
func pipelineRequest(event client.Request) *events.Request {
	return &events.Request{
		Version:    events.Version,
		Transcript: event.Transcript,
		Format:     event.Format,
		Threshold:  event.Threshold,
		Target:     event.Target,
		Options:    events.Options(event.Options),
	}
}

func (f *fleet) compactHere(ctx context.Context, event *events.Request) (*events.Result, error) {
	if err := f.cores.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.cores.Release(1)
	event.Options.Archive = false // only a worker stores what is removed
	return pipeline.Compact(ctx, event, pipeline.Config{Tracer: f.config.Traces.Tracer(tracing.Scope)})
}

func (f *fleet) logFailure(ctx context.Context, message string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		f.config.Log.WarnContext(ctx, message, "error", err)
	}
}
