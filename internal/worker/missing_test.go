package worker_test

import (
	"encoding/base64"
	"errors"
	"math/rand/v2"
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

func TestAJobSurvivesALeaderThatWronglyCallsItMissing(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 1200<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	picture := Step{Role: "user", Text: "See this.", Image: base64.StdEncoding.EncodeToString(noise)}
	for name, request := range map[string]client.Request{
		"inline":    needsSummary("kept"),
		"in chunks": {Transcript: Render("chat", picture, Talk("kept", 12, 400)), Threshold: 3000},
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
