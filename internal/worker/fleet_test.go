package worker_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func storeOn(t *testing.T, url string) *queue.Store {
	t.Helper()
	conn, err := queue.NewConn(rig.Connect(t, url))
	Must(t, err)
	return conn.Store()
}

func chunked(id string) client.Request {
	return client.Request{
		JobID: id, Threshold: 3000,
		Transcript: Render("chat", User("Go."), Tool("dump", noise(2<<20))),
	}
}

func TestAStalledBatchLeavesRoomForEverythingElse(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, release := stalledLLM(t)
	for range 2 {
		rig.Worker(t, url, worker.Config{
			Summarizer: rig.Summarizer(t, standIn, llm.Config{}), LLMSlots: 4,
			Streams: queue.Settings{BatchSummaries: 3},
		})
	}
	c := rig.Client(t, url)
	var jobs []client.Job
	submit := func(lane client.Lane, n int) {
		for i := range n {
			request := needsSummary(fmt.Sprint(lane, i))
			request.Lane = lane
			job, err := c.Submit(ctx, request)
			Must(t, err)
			jobs = append(jobs, job)
		}
	}
	submit(client.LaneBatch, 10)
	submit(client.LaneLive, 4)
	for range 3 + 4 { // the fleet's cap on batch, and every slot kept for live
		<-asked
	}
	for _, lane := range []client.Lane{client.LaneLive, client.LaneBatch} {
		request := prunable()
		request.Lane = lane
		_, err := c.Compact(ctx, request)
		Must(t, err)
	}
	Equal(t, "LLM calls", len(standIn.Requests()), 7)
	close(release)
	for _, job := range jobs {
		_, err := c.Wait(ctx, job)
		Must(t, err)
	}
}

func TestJobsQueueUpForMemory(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, release := stalledLLM(t)
	// The summarize stage has room for one of these jobs, and not for two.
	size := int64(len(needsSummary("a").Transcript))
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{}), MaxBytes: 12 * size})
	c, store := rig.Client(t, url), storeOn(t, url)
	for _, tag := range []string{"a", "b", "c"} {
		_, err := c.Submit(ctx, needsSummary(tag))
		Must(t, err)
	}
	<-asked
	rig.Eventually(t, "all three are fetched", func() bool {
		status, err := store.Status(ctx)
		return err == nil && status.Queues[2].InFlight == 3
	})
	_, err := c.Compact(ctx, prunable())
	Must(t, err)
	Equal(t, "jobs running", len(standIn.Requests()), 1)
	close(release)
	<-asked
	<-asked
}

// redeliver takes the queued event as a worker would, and loses it.
func redeliver(ctx context.Context, t *testing.T, js jetstream.JetStream) *queue.Message {
	t.Helper()
	consumer, err := js.Consumer(ctx, "COMPACT_REQUEST_LIVE", "workers")
	Must(t, err)
	msg, err := consumer.Next()
	Must(t, err)
	meta, err := msg.Metadata()
	Must(t, err)
	Must(t, msg.Nak())
	return &queue.Message{Subject: msg.Subject(), Sequence: meta.Sequence.Stream}
}

func TestADeadLetterKeepsItsPayloadAndCanBeRedriven(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	rig.Worker(t, url, worker.Config{})()
	c := rig.Client(t, url)
	js := jetStream(t, url)
	store := storeOn(t, url)
	job, err := c.Submit(ctx, chunked("poison"))
	Must(t, err)
	Must(t, store.SetCrashes(ctx, redeliver(ctx, t, js), 3))

	rig.Worker(t, url, worker.Config{})
	result, _ := c.Wait(ctx, job)
	Equal(t, "code", result.Code(), "dead_lettered")
	rig.Eventually(t, "the event is acked", func() bool {
		return streamInfo(t, js, "COMPACT_REQUEST_LIVE").State.Msgs == 0
	})
	Must(t, store.Sweep(ctx, 0))
	for letter, err := range store.DeadLetters().List(ctx, events.Job{Tenant: "*", ID: "*"}) {
		Must(t, err)
		Must(t, store.DeadLetters().Redrive(ctx, letter))
	}
	job.Attempt = 2
	result, err = c.Wait(ctx, job)
	Must(t, err)
	Equal(t, "status", result.Status, client.StatusPruned)
	rig.Eventually(t, "nothing is left", func() bool {
		return streamInfo(t, js, "COMPACT_BLOB").State.Msgs+streamInfo(t, js, "COMPACT_DEAD").State.Msgs == 0
	})
}

func TestDeploysNeverDeadLetterAHealthyJob(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, release := stalledLLM(t)
	config := worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{}), LLMSlots: 2}
	stop, c := rig.Worker(t, url, config), rig.Client(t, url)
	job, err := c.Submit(ctx, needsSummary("t"))
	Must(t, err)
	for range 9 {
		select {
		case <-asked:
		case <-ctx.Done():
			t.Fatal("the job no longer runs")
		}
		stop()
		stop = rig.Worker(t, url, config)
	}
	close(release)
	_, err = c.Wait(ctx, job)
	Must(t, err)
}

func TestASweepTakesOnlyOldChunksThatNothingNeeds(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	stop := rig.Worker(t, url, worker.Config{})
	c := rig.Client(t, url)
	js := jetStream(t, url)
	store := storeOn(t, url)
	answered := chunked("answered")
	answered.Threshold = 1e9
	_, err := c.Compact(ctx, answered)
	Must(t, err)
	stop()
	_, err = c.Submit(ctx, chunked("queued"))
	Must(t, err)
	needed := streamInfo(t, js, "COMPACT_BLOB").State.Msgs
	_, err = js.PublishMsg(ctx, &nats.Msg{Subject: "compact.blob.default.abandoned_x.3"})
	Must(t, err)

	Must(t, store.Sweep(ctx, time.Hour))
	Equal(t, "chunks within the grace", streamInfo(t, js, "COMPACT_BLOB").State.Msgs, needed+1)
	Must(t, store.Sweep(ctx, 0))
	Equal(t, "chunks after it", streamInfo(t, js, "COMPACT_BLOB").State.Msgs, needed)
}

func TestAnOperatorsSettingsAreKeptUnlessTheyLoseJobs(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	js := jetStream(t, url)
	ttl := func(settings queue.Settings) time.Duration {
		rig.Worker(t, url, worker.Config{Streams: settings})()
		return streamInfo(t, js, "COMPACT_RESULT").Config.MaxAge
	}
	Equal(t, "as created", ttl(queue.Settings{ResultTTL: time.Hour}), time.Hour)
	Equal(t, "under other flags", ttl(queue.Settings{}), time.Hour)
	Equal(t, "when asked to update", ttl(queue.Settings{ResultTTL: time.Minute, Update: true}), time.Minute)

	config := streamInfo(t, js, "COMPACT_REQUEST_LIVE").Config
	config.MaxAge = time.Hour
	_, err := js.UpdateStream(ctx, config)
	Must(t, err)
	_, err = worker.New(ctx, rig.Connect(t, url), worker.Config{})
	Has(t, fmt.Sprint(err), "COMPACT_REQUEST_LIVE: it would delete queued jobs")
}
