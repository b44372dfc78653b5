package worker_test

import (
	"errors"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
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

func TestAJobThatIsPurgedWhileItsModelWorksStoresNothing(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, release := stalledLLM(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{}), LLMSlots: 1})
	c := rig.Client(t, url)
	purged, err := c.Submit(ctx, needsSummary("purged"))
	Must(t, err)
	<-asked
	_, err = queue.Erase(ctx, rig.Connect(t, url), events.DefaultTenant, "")
	Must(t, err)
	close(release)
	_, err = c.Compact(ctx, needsSummary("later")) // which needs the one slot
	Must(t, err)
	_, err = c.Result(ctx, purged)
	Equal(t, "that the job is unknown", errors.Is(err, client.ErrUnknownJob), true)
}

func TestAPurgedJobDoesNotAnswerTheNextWithItsID(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn, asked, release := stalledLLM(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{}), LLMSlots: 1})
	c, js := rig.Client(t, url), jetStream(t, url)
	purged, next := needsSummary("purged"), needsSummary("next")
	purged.JobID, next.JobID = "same", "same"
	_, err := c.Submit(ctx, purged)
	Must(t, err)
	<-asked
	rig.Eventually(t, "the hand-over is acknowledged", func() bool {
		return streamInfo(t, js, "COMPACT_REQUEST_LIVE").State.Msgs == 0
	})
	_, err = queue.Erase(ctx, rig.Connect(t, url), events.DefaultTenant, "")
	Must(t, err)
	job, err := c.Submit(ctx, next)
	Must(t, err)
	rig.Eventually(t, "the next job waits for its summary", func() bool {
		return streamInfo(t, js, "COMPACT_SUMMARIZE_LIVE").State.Msgs == 1
	})
	close(release)
	result, err := c.Wait(ctx, job)
	Must(t, err)
	Lacks(t, string(result.Transcript), "purged")
}

// lagLeader has a server say that no live job waits for a summary, until catchUp is called.
// On a cluster a leader does that when a follower is ahead of it.
func lagLeader(t *testing.T, s *server.Server) (catchUp func()) {
	t.Helper()
	const lookUp = "$JS.API.STREAM.MSG.GET.COMPACT_SUMMARIZE_LIVE"
	notFound := []byte(JSON(Object("error", jetstream.ErrMsgNotFound.APIError())))
	leader := rig.Connect(t, s.ClientURL())
	_, err := leader.Subscribe("lagging", func(question *nats.Msg) { _ = question.Respond(notFound) })
	Must(t, err)
	Must(t, leader.Flush())
	Must(t, s.GlobalAccount().AddMapping(lookUp, "lagging"))
	return func() { s.GlobalAccount().RemoveMapping(lookUp) }
}

func chunkedForSummary() client.Request {
	picture := Step{Role: "user", Text: "See this.", Image: noise(1200 << 10)}
	return client.Request{Transcript: Render("chat", picture, Talk("kept", 12, 400)), Threshold: 3000}
}

func TestAJobSurvivesALeaderThatWronglyCallsItMissing(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]client.Request{
		"inline":    needsSummary("kept"),
		"in chunks": chunkedForSummary(),
	} {
		t.Run(name, func(t *testing.T) {
			s, ctx := rig.Configured(t, rig.TempFile(t, []byte("server_name: lagging"))), rig.Context(t)
			catchUp := lagLeader(t, s)
			standIn := NewLLM(t, func(Asked) Answer { return Answer{Text: Summary} })
			log, dropped := logThatSignals("the job's event was not found")
			rig.Worker(t, s.ClientURL(), worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{}), Log: log})
			c := rig.Client(t, s.ClientURL())
			job, err := c.Submit(ctx, request)
			Must(t, err)
			select {
			case <-dropped:
			case <-ctx.Done():
				t.Fatal("the worker never found the event missing")
			}

			catchUp()
			result, err := c.Wait(ctx, job)
			Must(t, err)
			Has(t, string(result.Transcript), "Talked")
		})
	}
}

func TestAHandOverReleasesTheChunksIfTheNextStageFinishedFirst(t *testing.T) {
	t.Parallel()
	s, ctx := rig.Configured(t, rig.TempFile(t, []byte("server_name: quick"))), rig.Context(t)
	url := s.ClientURL()
	standIn, _, _ := stalledLLM(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{})})
	request := chunkedForSummary()
	request.JobID = "j"

	// The test takes the hand-over, so that it can answer the job before it confirms that.
	const subject = "compact.summarize.live.default.j"
	nextStage, js := rig.Connect(t, url), jetStream(t, url)
	diverted, err := nextStage.SubscribeSync("diverted")
	Must(t, err)
	Must(t, nextStage.Flush())
	Must(t, s.GlobalAccount().AddMapping(subject, diverted.Subject))
	job, err := rig.Client(t, url).Submit(ctx, request)
	Must(t, err)
	handOver, err := diverted.NextMsgWithContext(ctx)
	Must(t, err)
	chunks := func() uint64 { return streamInfo(t, js, "COMPACT_BLOB").State.Msgs }
	Equal(t, "that the job has chunks", chunks() > 0, true)

	result := events.NewResult()
	result.InputDigest = job.Digest
	result.Attempt = job.Attempt
	_, err = storeOn(t, url).PutResult(ctx, &queue.Message{Subject: subject}, result)
	Must(t, err)
	Must(t, handOver.Respond([]byte(JSON(jetstream.PubAck{Stream: "COMPACT_SUMMARIZE_LIVE", Sequence: 1}))))
	rig.Eventually(t, "the chunks are released", func() bool { return chunks() == 0 })
}
