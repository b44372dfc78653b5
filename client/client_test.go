package client_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func talk(id, tag string) client.Request {
	return client.Request{
		JobID: id, Transcript: Render("chat", User("Go. password=hunter2hunter2"), Talk(tag, 12, 400)), Threshold: 3000,
	}
}

func TestAgentsPullInNoServerCode(t *testing.T) {
	t.Parallel()
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	Must(t, err)
	Has(t, string(deps), "nats.go")
	Lacks(t, string(deps), "nats-server", "otel/sdk", "internal/worker", "internal/llm", "internal/pipeline/draft")
}

func TestAJobIsOneInputWithOneResult(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	ctx := rig.Context(t)
	standIn := NewLLM(t, nil)
	c := rig.Client(t, url)
	_, err := c.Submit(ctx, talk("", "t"))
	is(t, err, client.ErrNoWorker)
	rig.Worker(t, url, worker.Config{Streams: queue.Settings{LiveBacklog: 1}})()

	_, err = c.Result(ctx, client.Job{ID: "j"})
	is(t, err, client.ErrUnknownJob)
	submitTwice := func() client.Job {
		job, err := c.Submit(ctx, talk("j", "t"))
		Must(t, err)
		_, err = c.Submit(ctx, talk("j", "other"))
		is(t, err, client.ErrJobConflict)
		return job
	}
	submitTwice()
	job := submitTwice()
	_, err = c.Result(ctx, job)
	is(t, err, client.ErrNotReady)
	_, err = c.Submit(ctx, talk("k", "t"))
	is(t, err, client.ErrQueueFull)

	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{})})
	first, err := rig.Client(t, url).Wait(ctx, job)
	Must(t, err)
	submitTwice()
	higher := talk("j", "t")
	higher.Attempt = 2
	again, err := c.Compact(ctx, higher)
	Must(t, err)
	Equal(t, "the result", JSON(again), JSON(first))
	Equal(t, "LLM calls", len(standIn.Requests()), 1)
	Lacks(t, standIn.Requests()[0].Prompt, "hunter2")
	_, err = c.Wait(ctx, client.Job{ID: "j", Digest: talk("j", "other").Digest()})
	is(t, err, client.ErrJobConflict)

	_, err = c.Compact(ctx, client.Request{Transcript: []byte("[{"), Threshold: 1})
	is(t, err, client.ErrInvalid)
	_, err = c.Submit(ctx, talk("a.>", "t"))
	is(t, err, client.ErrInvalid)
}

func TestAHigherAttemptHealsAnOutage(t *testing.T) {
	t.Parallel()
	url, ctx := rig.Server(t), rig.Context(t)
	standIn := NewLLM(t, func(a Asked) Answer { return Answer{Text: Summary, Status: map[int]int{1: 503}[a.N]} })
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{})})
	request, c := talk("j", "t"), rig.Client(t, url)
	for i, want := range []string{"over_threshold llm_unavailable", "over_threshold llm_unavailable", "summarized "} {
		request.Attempt = i // 0 and 1 are both the first
		result, err := c.Compact(ctx, request)
		Must(t, err)
		Equal(t, "result", string(result.Status)+" "+result.Code(), want)
	}
}

func TestWaitingSurvivesARestartOfTheServer(t *testing.T) {
	t.Parallel()
	ctx, config := rig.Context(t), embedded.Config{Listen: "127.0.0.1:0", Store: t.TempDir()}
	server, err := embedded.Start(ctx, config)
	Must(t, err)
	url := server.URL()
	rig.Worker(t, url, worker.Config{})()
	nc := rig.Connect(t, url)
	c, err := client.New(nc)
	Must(t, err)
	job, err := c.Submit(ctx, talk("", "t"))
	Must(t, err)
	waited, subscriptions := make(chan error), nc.NumSubscriptions()
	go func() { _, err := c.Wait(ctx, job); waited <- err }()
	rig.Eventually(t, "it is waiting", func() bool { return nc.NumSubscriptions() > subscriptions })

	Must(t, server.Close())
	config.Listen = strings.TrimPrefix(url, "nats://")
	server, err = embedded.Start(ctx, config)
	Must(t, err)
	t.Cleanup(func() { Must(t, server.Close()) })
	rig.Worker(t, url, worker.Config{})
	Must(t, <-waited)
}

func TestSplice(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{})
	c := rig.Client(t, url)
	for _, format := range Formats() {
		script := Script(System("Be careful."), User("Go."), Skill("doc", 3000),
			Todos("Ship", "pending"), Talk("t", 4, 9), Say("Done."))
		sent := Render(format, script)
		result, err := c.Compact(rig.Context(t), client.Request{Transcript: sent, Threshold: 2000})
		Must(t, err)

		var current bytes.Buffer
		Must(t, json.Indent(&current,
			Continue(format, sent, "new", User("And now this."), Tool("ls", "files").Thinking("new thought")), "", " "))
		joined, err := result.Splice(current.Bytes())
		Must(t, err)
		out := Read(joined)
		Has(t, out.Text(), "## Skill Safety Rule", "[SKILL_PRUNED:", "Ship (pending)", "And now this.", "files")
		Lacks(t, out.Text(), SkillBody("doc"))
		Equal(t, "flaws", JSON(out.Flaws()), JSON(Read(sent).Flaws()))
		Equal(t, "new thinking is kept unless it is signed", strings.Contains(out.Text(), "new thought"),
			format != "anthropic" && format != "converse")

		for _, changed := range [][]byte{
			bytes.Replace(sent, []byte("Go."), []byte("No."), 1),
			bytes.Replace(sent, []byte("careful"), []byte("bold"), 1), Render(format, script[:3]),
		} {
			_, err = result.Splice(changed)
			is(t, err, client.ErrChanged)
		}
	}
}

func TestSpliceAnswersAWaitingCallAndKeepsOnlyTheCurrentCacheMarks(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{})
	marked := func(body []byte, text string) []byte {
		return bytes.ReplaceAll(body, []byte(`{"text":"`+text),
			[]byte(`{"cache_control":{"type":"ephemeral"},"text":"`+text))
	}
	old := Script(User("Go."), Todos("Ship", "pending"), Work("a", 4, 900), Talk("old", 3, 5))
	pay := Call{ID: "pay", Tool: "pay", Args: "{}", Result: "paid", Waiting: true}
	result, err := rig.Client(t, url).Compact(rig.Context(t), client.Request{
		Transcript: marked(Render("anthropic", old, Do(pay)), "question old"),
		Threshold:  2000, Options: client.Options{Thinking: client.ThinkingKeep},
	})
	Must(t, err)
	pay.Waiting = false
	joined, err := result.Splice(marked(Render("anthropic", old, Do(pay),
		Say("Paid.").Thinking("kept"), User("Ok."), Talk("new", 3, 5)), "question new"))
	Must(t, err)
	Equal(t, "marks", strings.Count(string(joined), "cache_control"), 3)
	Equal(t, "waiting calls", Read(joined).Flaws()["call without a result"], 0)
	Has(t, Read(joined).Text("reasoning"), "kept")
}
