package worker_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/summary"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestOnlyJobsThatNeedTheLLMPassThroughTheSummarizeStage(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	standIn := NewLLM(t, nil)
	ctx := rig.Context(t)
	rig.Worker(t, url, worker.Config{Stages: []events.Stage{events.PrePass}})
	rig.Worker(t, url, worker.Config{
		Stages: []events.Stage{events.Summarize}, Summarizer: rig.Summarizer(t, standIn, llm.Config{}),
	})
	c, js := rig.Client(t, url), jetStream(t, url)

	pruned, err := c.Compact(ctx, prunable())
	Must(t, err)
	Equal(t, "status", pruned.Status, client.StatusPruned)
	Equal(t, "digest", pruned.InputDigest, prunable().Digest())
	summarized, err := c.Compact(ctx, needsSummary("t"))
	Must(t, err)
	Has(t, Read(summarized.Transcript).Text("user"), Summary)
	Equal(t, "LLM calls", len(standIn.Requests()), 1)
	Equal(t, "events handed over", streamInfo(t, js, "COMPACT_SUMMARIZE_LIVE").State.LastSeq, 1)
	rig.Eventually(t, "both queues empty", func() bool {
		return streamInfo(t, js, "COMPACT_REQUEST_LIVE").State.Msgs == 0 &&
			streamInfo(t, js, "COMPACT_SUMMARIZE_LIVE").State.Msgs == 0
	})
}

func TestAJSONEventIsAnsweredAsJSON(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, NewLLM(t, nil), llm.Config{})})
	// It fills the message to the limit, which leaves the hand-over no room for its headers.
	event := `{"version":1,"threshold":3000,"transcript":` + string(needsSummary("t").Transcript) + `,"unknown":"`
	event += strings.Repeat("x", 1<<20-len(event)-200) + `"}`
	const trace = "0af7651916cd43dd8448eb211c80319c"
	stored, result := sendRaw(t, url, "j", nats.Header{"content-type": {"application/json"},
		"traceparent": {"00-" + trace + "-b7ad6b7169203331-01"}}, []byte(event))
	Has(t, string(stored.Data), `"status":"summarized"`, `"transcript":{"messages":[`)
	Equal(t, "trace", result.TraceID, trace)
}

func TestBadEventsAreAnsweredAndTheWorkerGoesOn(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{Slots: 1})
	zipper, err := zstd.NewWriter(nil)
	Must(t, err)
	asJSON := nats.Header{"Content-Type": {"application/json"}}
	chunks := func(blob string) nats.Header {
		return nats.Header{"Compactd-Blob": {blob}, "Compactd-Chunks": {"1"}, "Compactd-Size": {"9"}}
	}
	for i, c := range []struct {
		header     nats.Header
		body, want string
	}{
		{chunks("j0_gone"), "", "payload_missing: chunk 0 of 1"},
		{chunks("other.tenant_x"), "", "invalid_event: the header Compactd-Blob"},
		{nil, "\x81\xa1a\xc6\xff\xff\xff\xff", "invalid_event: the event is unreadable"},
		{asJSON, `{"version":9}`, "unsupported_version: version 9"},
		{asJSON, `{"version":1,"transcript":[{}]}`, "invalid_event: threshold is 0"},
		{asJSON, `{"version":1,"threshold":5,"transcript":"[{"}`, "invalid_transcript: line 1, column 3"},
		{
			nats.Header{"Compactd-Encoding": {"zstd"}, "Compactd-Size": {"100"}},
			string(zipper.EncodeAll(make([]byte, 1<<24), nil)), "declared 100 bytes",
		},
		{nats.Header{"Compactd-Encoding": {"zstd"}, "Compactd-Size": {"99999999999"}}, "x", "the limit is 132 MiB"},
	} {
		_, result := sendRaw(t, url, fmt.Sprint("j", i), c.header, []byte(c.body))
		Equal(t, "status", result.Status, events.Failed)
		Has(t, result.Reason, c.want)
	}
	_, err = rig.Client(t, url).Compact(rig.Context(t), prunable())
	Must(t, err)
}

// Not parallel: under the race detector, 50 MB buffers freeze the whole process for seconds.
func TestPayloadsOfAnySizeWorkWithDefaultLimits(t *testing.T) {
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{})
	c, js := rig.Client(t, url), jetStream(t, url)
	transcriptOf := func(text string) []byte {
		return []byte(`[{"role":"user","content":"` + text + `"}]`)
	}

	for n, transcript := range [][]byte{
		transcriptOf(strings.Repeat("fifty megabytes ", 50<<20/16)),
		transcriptOf(noise(3 << 20)),
	} {
		Equal(t, "chunks before the job that needs them", streamInfo(t, js, "COMPACT_BLOB").State.LastSeq, 0)
		// The result of a job with a name holds its transcript even if that is unchanged.
		request := client.Request{JobID: strings.Repeat("j", n+1), Transcript: transcript, Threshold: 1e9}
		result, err := c.Compact(rig.Context(t), request)
		Must(t, err)
		Equal(t, "it came back whole", string(result.Transcript) == string(transcript), true)
	}
	rig.Eventually(t, "the event's chunks are deleted, and the result's are not", func() bool {
		state := streamInfo(t, js, "COMPACT_BLOB").State
		return state.Msgs > 0 && state.Msgs == state.LastSeq/2
	})
}

// It watches the renewals arrive, since waiting out a short lease would fail on a busy machine.
func TestALongCallKeepsRenewingItsLease(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, release := stalledLLM(t)
	rig.Worker(t, url, worker.Config{
		Summarizer: rig.Summarizer(t, standIn, llm.Config{}), Streams: queue.Settings{Lease: time.Hour},
	})
	c := rig.Client(t, url)
	job, err := c.Submit(ctx, needsSummary("t"))
	Must(t, err)
	<-asked

	acks, err := rig.Connect(t, url).SubscribeSync("$JS.ACK.COMPACT_SUMMARIZE_LIVE.>")
	Must(t, err)
	for range 3 {
		ack, err := acks.NextMsgWithContext(ctx)
		Must(t, err)
		Equal(t, "the worker's word to the queue", string(ack.Data), "+WPI") // work in progress
	}
	close(release)
	_, err = c.Wait(ctx, job)
	Must(t, err)
}

func TestAStoppedWorkerHandsItsJobBack(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	standIn, asked, _ := stalledLLM(t)
	streams := queue.Settings{Lease: time.Hour}
	stop := rig.Worker(t, url, worker.Config{
		Summarizer: rig.Summarizer(t, standIn, llm.Config{}), Streams: streams, LLMSlots: 2,
	})
	c := rig.Client(t, url)
	job, err := c.Submit(rig.Context(t), needsSummary("t"))
	Must(t, err)
	<-asked
	stop()

	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, NewLLM(t, nil), llm.Config{}), Streams: streams})
	result, err := c.Wait(rig.Context(t), job)
	Must(t, err)
	Equal(t, "status", result.Status, client.StatusSummarized)
}

func TestABatchJobWaitsForRoomInTheSummarizeStream(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, release := stalledLLM(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{})})
	c, js := rig.Client(t, url), jetStream(t, url)
	config := streamInfo(t, js, "COMPACT_SUMMARIZE_BATCH").Config
	config.MaxMsgs = 1
	_, err := js.UpdateStream(ctx, config)
	Must(t, err)

	inBatch := func(tag string) client.Request {
		request := needsSummary(tag)
		request.Lane = client.LaneBatch
		return request
	}
	_, err = c.Submit(ctx, inBatch("first"))
	Must(t, err)
	<-asked
	second, err := c.Submit(ctx, inBatch("second"))
	Must(t, err)
	rig.Eventually(t, "the second job has been put off", func() bool {
		consumer, err := js.Consumer(ctx, "COMPACT_REQUEST_BATCH", "workers")
		return err == nil && consumer.CachedInfo().NumRedelivered > 0
	})
	close(release)
	result, err := c.Wait(ctx, second)
	Must(t, err)
	Equal(t, "status", result.Status, client.StatusSummarized)
}

type panicking struct{}

func (panicking) Summarize(context.Context, summary.Request) (summary.Response, error) {
	panic("boom")
}

func TestAPanicFailsOneJob(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{Summarizer: panicking{}})
	c := rig.Client(t, url)
	result, _ := c.Compact(rig.Context(t), needsSummary("t"))
	Equal(t, "code", result.Code(), "internal_error")
	_, err := c.Compact(rig.Context(t), prunable())
	Must(t, err)
}
