package gateway

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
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
	// publishing counts the events that are being sent in the background.
	publishing sync.WaitGroup
	// cores bounds the compactions that run in this process.
	cores *semaphore.Weighted

	mu      sync.Mutex
	clients map[string]*client.Client
}

// maxTenants bounds the clients, each of which stays with the connection, when headers may name any tenant.
const maxTenants = 10_000

func newFleet(nc *nats.Conn, config Config) *fleet {
	cores := semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))
	return &fleet{nc: nc, config: config, cores: cores, clients: map[string]*client.Client{}}
}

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
func (f *fleet) publish(ctx context.Context, tenant string, event client.Request) (id string, published bool) {
	// A summary that is later than this is of no use, even to the next cut.
	const usefulFor = 15 * time.Minute
	event.Deadline = time.Now().Add(usefulFor)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(f.config.Wait, f.config.BrokerTimeout))
	defer cancel()
	c, err := f.clientOf(tenant)
	if err != nil {
		return "", false
	}
	job, err := c.Submit(ctx, event)
	if errors.Is(err, client.ErrJobConflict) {
		return event.JobID, true // another replica published the same turns, under its own estimate
	}
	f.logFailure(ctx, "the event could not be published", err)
	return job.ID, err == nil
}

// await returns a job's result, or nil if that has not come by the deadline.
func (f *fleet) await(ctx context.Context, tenant, id string, deadline time.Time) *client.Result {
	c, err := f.clientOf(tenant)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	// Waiting would take a job that was never stored for one that is slow.
	result, err := c.Result(ctx, client.Job{ID: id})
	if errors.Is(err, client.ErrNotReady) {
		result, err = c.Wait(ctx, client.Job{ID: id})
	}
	f.logFailure(ctx, "no result came from the fleet", err)
	if err != nil {
		return nil
	}
	return result
}

// collect returns a job's result if that is ready, or nil.
func (f *fleet) collect(ctx context.Context, tenant, id string) *client.Result {
	c, err := f.clientOf(tenant)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, f.config.BrokerTimeout)
	defer cancel()
	result, err := c.Result(ctx, client.Job{ID: id})
	if err != nil {
		return nil
	}
	return result
}

// standIn compacts in this process, with no model. It returns nil if that fails.
func (f *fleet) standIn(ctx context.Context, event client.Request) *client.Result {
	result, err := f.compactHere(ctx, pipelineRequest(event))
	if err == nil && result.Status == events.Failed {
		err = errors.New(result.Reason)
	}
	f.logFailure(ctx, "the prompt could not be compacted", err)
	if err != nil {
		return nil
	}
	return &client.Result{Status: client.Status(result.Status), Transcript: result.Transcript}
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
