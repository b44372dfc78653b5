package worker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/llm"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func changeStream(t *testing.T, js jetstream.JetStream, name string, change func(*jetstream.StreamConfig)) {
	t.Helper()
	config := streamInfo(t, js, name).Config
	change(&config)
	_, err := js.UpdateStream(rig.Context(t), config)
	Must(t, err)
}

// The model never answers here, so any result at all shows that the job did not wait its turn.
func TestAJobBehindAFloodIsAnsweredAtItsDeadline(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, _ := stalledLLM(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{}), LLMSlots: 2})
	flooder := rig.Client(t, url, client.WithTenant("flooder"))
	for i := range 5 {
		_, err := flooder.Submit(ctx, needsSummary(fmt.Sprint("f", i)))
		Must(t, err)
	}
	<-asked

	for fallback, want := range map[string]client.Status{"digest": client.StatusDigested,
		"": client.StatusOverThreshold} {
		request := needsSummary("urgent")
		request.Deadline = time.Now().Add(500 * time.Millisecond)
		request.Options.Fallback = fallback
		result, err := rig.Client(t, url).Compact(ctx, request)
		Must(t, err)
		Equal(t, "status", result.Status, want)
		Has(t, result.LLMError, "deadline_passed")
	}
	js := jetStream(t, url)
	rig.Eventually(t, "only the flood is still queued", func() bool {
		return streamInfo(t, js, "COMPACT_SUMMARIZE_LIVE").State.Msgs == 5
	})
}

func TestAFullSummarizeStreamDoesNotHoldLiveJobs(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, _ := stalledLLM(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{})})
	c := rig.Client(t, url)
	changeStream(t, jetStream(t, url), "COMPACT_SUMMARIZE_LIVE", func(s *jetstream.StreamConfig) { s.MaxMsgs = 1 })
	_, err := c.Submit(ctx, needsSummary("first"))
	Must(t, err)
	<-asked

	result, err := c.Compact(ctx, needsSummary("second"))
	Must(t, err)
	Equal(t, "status", fmt.Sprint(result.Status, " ", result.Retryable), "over_threshold true")
	Has(t, result.Reason, "too many jobs are waiting for a summary")
}

// withNoRoomForResults returns a function that makes room again. Until then only a result with no transcript fits.
func withNoRoomForResults(t *testing.T, js jetstream.JetStream) (makeRoom func()) {
	t.Helper()
	before := streamInfo(t, js, "COMPACT_RESULT").Config
	changeStream(t, js, "COMPACT_RESULT", func(s *jetstream.StreamConfig) {
		s.MaxBytes = 1500
		s.Discard = jetstream.DiscardNew
	})
	return func() { changeStream(t, js, "COMPACT_RESULT", func(s *jetstream.StreamConfig) { *s = before }) }
}

func TestASummaryIsBoughtOnceWhileItsResultWaitsForRoom(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn := NewLLM(t, nil)
	log, logged := logThatSignals("holding the job")
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{}), Log: log})
	makeRoom := withNoRoomForResults(t, jetStream(t, url))
	c := rig.Client(t, url)
	job, err := c.Submit(ctx, needsSummary("a"))
	Must(t, err)
	<-logged
	makeRoom()

	result, err := c.Wait(ctx, job)
	Must(t, err)
	Equal(t, "status", result.Status, client.StatusSummarized)
	Equal(t, "LLM requests", len(standIn.Requests()), 1)
}

func TestAResultThatNeverFindsRoomEndsInAFailureThatSaysSo(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	rig.Worker(t, url, worker.Config{StoragePatience: time.Millisecond})
	withNoRoomForResults(t, jetStream(t, url))
	result, err := rig.Client(t, url).Compact(ctx, prunable())
	Has(t, fmt.Sprint(err), "storage_full: the result could not be stored")
	Equal(t, "retryable", result != nil && result.Retryable, true)
}

func TestAnArchivedJobKeepsTheFormatThatItNamed(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	rig.Worker(t, url, worker.Config{})
	// With a tool row this would be detected as Chat, and as Responses for its "input".
	request := prunable()
	request.Transcript = []byte(`{"input":` + JSON(Rows("chat", "c", Script(User("Go."), Work("a", 9, 500)))) + `}`)
	request.Format = "chat"
	request.Options.Archive = true
	result, err := rig.Client(t, url).Compact(ctx, request)
	Must(t, err)
	Equal(t, "status", result.Status, client.StatusPruned)
}

func TestAWorkerRecreatesWhatWasDeleted(t *testing.T) {
	t.Parallel()
	for name, wipe := range map[string]func(t *testing.T, js jetstream.JetStream){
		"a consumer": func(t *testing.T, js jetstream.JetStream) {
			Must(t, js.DeleteConsumer(t.Context(), "COMPACT_REQUEST_LIVE", "workers"))
		},
		"the results": func(t *testing.T, js jetstream.JetStream) {
			Must(t,
				js.DeleteStream(t.Context(), "COMPACT_RESULT"))
		},
		"everything": func(t *testing.T, js jetstream.JetStream) {
			for name := range js.StreamNames(t.Context()).Name() {
				Must(t, js.DeleteStream(t.Context(), name))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, ctx := rig.Server(t), rig.Context(t)
			rig.Worker(t, url, worker.Config{})
			wipe(t, jetStream(t, url))
			c := rig.Client(t, url)
			rig.Eventually(t, "a job is answered", func() bool {
				result, err := c.Compact(ctx, prunable())
				return err == nil && result.Status == client.StatusPruned
			})
		})
	}
}

func TestAJobThatWouldNotFitInMemoryIsRefusedBeforeItIsParsed(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	rig.Worker(t, url, worker.Config{})
	emptyParts := `[{"role":"user","content":[` + strings.Repeat("{},", 1_000_000) + `{}]}]`
	_, err := rig.Client(t, url).Compact(ctx, client.Request{Transcript: []byte(emptyParts), Threshold: 1000})
	Has(t, fmt.Sprint(err), "this worker allows one job 768 MiB", "--max-inflight-mib")
}
