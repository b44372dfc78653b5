package worker_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestBatchJobsWaitWhileResultsAreNearTheirLimit(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	js := jetStream(t, url)
	rig.Worker(t, url, worker.Config{})()
	setLimit := func(bytes int64) {
		changeStream(t, js, "COMPACT_RESULT", func(c *jetstream.StreamConfig) { c.MaxBytes = bytes })
	}
	setLimit(1_000_000)
	_, err := js.Publish(ctx, "compact.result.other.uncollected", []byte(strings.Repeat("x", 850_000)))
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
	consumer, err := js.Consumer(ctx, "COMPACT_REQUEST_BATCH", "workers")
	Must(t, err)
	Equal(t, "batch jobs delivered", consumer.CachedInfo().Delivered.Consumer, 0)

	setLimit(2_000_000)
	_, err = c.Wait(ctx, job)
	Must(t, err)
}
