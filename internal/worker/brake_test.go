package worker_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestOnlyALargeTenantsBatchJobsWaitWhileResultsAreNearTheirLimit(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	js := jetStream(t, url)
	rig.Worker(t, url, worker.Config{})()
	setLimit := func(bytes int64) {
		changeStream(t, js, "COMPACT_RESULT", func(c *jetstream.StreamConfig) { c.MaxBytes = bytes })
	}
	setLimit(1_000_000)
	_, err := js.Publish(ctx, "compact.result.default.uncollected", []byte(strings.Repeat("x", 850_000)))
	Must(t, err)
	// The stopped worker's pulls can outlive it, and would take the job for a lease.
	Must(t, js.DeleteConsumer(ctx, "COMPACT_REQUEST_BATCH", "workers"))

	c := rig.Client(t, url)
	request := prunable()
	request.JobID = "batch"
	request.Lane = client.LaneBatch
	job, err := c.Submit(ctx, request)
	Must(t, err)
	log, paused := logThatSignals("batch jobs are paused")
	rig.Worker(t, url, worker.Config{Log: log})
	_, err = c.Compact(ctx, prunable())
	Must(t, err)
	Equal(t, "the pause was logged", len(paused), 1)
	Has(t, c.WhyBatchWaits(ctx), "COMPACT_RESULT is over 80% full")

	other := rig.Client(t, url, client.WithTenant("other"))
	_, err = other.Compact(ctx, request)
	Must(t, err)
	Equal(t, "why another tenant waits", other.WhyBatchWaits(ctx), "")
	_, err = c.Result(ctx, job)
	Equal(t, "the large tenant's job waits", errors.Is(err, client.ErrNotReady), true)

	setLimit(2_000_000)
	_, err = c.Wait(ctx, job)
	Must(t, err)
}

// incompressible is a request that fits, and whose transcript takes about so many bytes to store.
func incompressible(bytes int) client.Request {
	return client.Request{Threshold: 1e9, Transcript: Render("chat", User(noise(bytes)))}
}

func TestATenantThatFloodsTheResultsLosesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	rig.Worker(t, url, worker.Config{})()
	js := jetStream(t, url)
	changeStream(t, js, "COMPACT_RESULT", func(c *jetstream.StreamConfig) { c.MaxBytes = 2_000_000 })
	Must(t, js.DeleteConsumer(ctx, "COMPACT_REQUEST_LIVE", "workers"))
	rig.Worker(t, url, worker.Config{})
	rig.Worker(t, url, worker.Config{})
	quiet, loud := rig.Client(t, url, client.WithTenant("quiet")), rig.Client(t, url, client.WithTenant("loud"))

	request := incompressible(50_000)
	send := func(c *client.Client, jobs int) {
		for n := range jobs {
			request.JobID = fmt.Sprint("job", n)
			_, err := c.Compact(ctx, request)
			Must(t, err)
		}
	}
	send(quiet, 5)
	send(loud, 120)

	_, err := quiet.Result(ctx, client.Job{ID: "job0"})
	Must(t, err)
	_, err = loud.Result(ctx, client.Job{ID: "job0"})
	Equal(t, "the flood's oldest result is gone", errors.Is(err, client.ErrUnknownJob), true)
	_, err = loud.Result(ctx, client.Job{ID: "job105"})
	Must(t, err)
	request.JobID, request.Lane = "batch", client.LaneBatch
	_, err = quiet.Compact(ctx, request)
	Must(t, err)
}

func TestAnUnchangedTranscriptIsStoredOnlyForACallerThatMayLackIt(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	rig.Worker(t, url, worker.Config{})
	c, js := rig.Client(t, url), jetStream(t, url)
	request := incompressible(400_000)
	result, err := c.Compact(ctx, request)
	Must(t, err)
	Equal(t, "it comes back", string(result.Transcript) == string(request.Transcript), true)
	Equal(t, "it is not stored", streamInfo(t, js, "COMPACT_RESULT").State.Bytes < 1500, true)

	job, err := c.Submit(ctx, request)
	Must(t, err)
	result, err = rig.Client(t, url).Wait(ctx, job)
	Must(t, err)
	Equal(t, "another process gets it", string(result.Transcript) == string(request.Transcript), true)

	body, err := request.MarshalBinary()
	Must(t, err)
	_, raw := sendRaw(t, url, "released", nil, body)
	Equal(t, "a released client gets it", string(raw.Transcript) == string(request.Transcript), true)
}
