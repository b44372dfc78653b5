//go:build unix

package test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/offline"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

var long = flag.Bool("long", false, "run the fault test with 2,000 jobs and three rounds of faults")

const lease = 2 * time.Second

// faultJob needs the LLM one time in five, and is large enough to be compressed one time in fifty.
func faultJob(i int) client.Request {
	request := client.Request{
		JobID: fmt.Sprint("job", i), Threshold: 3000, Lane: []client.Lane{client.LaneLive, client.LaneBatch}[i%2],
	}
	switch tag := request.JobID + "x"; {
	case i%5 == 0:
		request.Transcript = talk(tag)
	case i%50 == 1:
		request.Transcript = Render("chat", User("Go."), Work(tag, 12, 20_000))
	default:
		request.Transcript = Render(Formats()[i%3], User("Go."), Skill(tag, 300),
			Todos(tag, "pending"), Work(tag, 9, 500))
	}
	return request
}

func TestEveryAcceptedJobGetsOneResultUnderFaults(t *testing.T) {
	jobs, rounds := 300, 1
	if *long {
		jobs, rounds = 2000, 3
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rounds)*3*time.Minute)
	defer cancel()

	var failing, hanging atomic.Bool
	standIn := NewLLM(t, func(a Asked) Answer {
		if hanging.Load() {
			<-a.Gone
		}
		return Answer{Text: Summary, Hangup: failing.Load()}
	})
	cluster := rig.NewCluster(t)
	newWorker := func() *rig.Process {
		p, _ := rig.StartWorker(t, "--nats", cluster.URL, "--replicas=3", "--lease", lease.String(),
			"--llm-model=m", "--llm-base-url", standIn.URL, "--llm-timeout=3s", "--llm-retries=1")
		return p
	}
	workers := []*rig.Process{newWorker(), newWorker(), newWorker()}
	c := rig.Client(t, cluster.URL)

	// Each fault strikes in the middle of its own share of the jobs.
	var submitting errgroup.Group
	submitting.SetLimit(16)
	accepted := make([]client.Job, jobs)
	faults := []func(){
		func() { hanging.Store(true); workers[0].Stop(syscall.SIGKILL); workers[0] = newWorker() },
		func() { workers[1].Stop(syscall.SIGKILL); workers[1] = newWorker(); hanging.Store(false) },
		func() {
			Must(t, workers[2].Process.Signal(syscall.SIGSTOP))
			<-time.After(2 * lease)
			Must(t, workers[2].Process.Signal(syscall.SIGCONT))
		},
		func() { failing.Store(true); cluster.RestartLeader(t, "COMPACT_RESULT") },
		func() { failing.Store(false); cluster.RestartLeader(t, "COMPACT_REQUEST_LIVE") },
	}
	share := jobs / rounds / len(faults)
	for i := range jobs {
		submitting.Go(func() (err error) {
			accepted[i], err = c.Submit(ctx, faultJob(i))
			return err
		})
		if i%share == share*3/4 {
			faults[i/share%len(faults)]()
		}
	}
	Must(t, submitting.Wait())

	statuses := map[client.Status]int{}
	for i, job := range accepted {
		result, err := c.Wait(ctx, job)
		if err != nil {
			t.Fatalf("job %d: %v", i, err)
		}
		if statuses[result.Status]++; i%5 != 0 {
			calm, _, err := offline.Compact(ctx, faultJob(i))
			Must(t, err)
			Equal(t, job.ID+" equals a calm run's", string(result.Transcript) == string(calm.Transcript), true)
		}
	}

	js, err := jetstream.New(rig.Connect(t, cluster.URL))
	Must(t, err)
	state := func(name string) jetstream.StreamState {
		stream, err := js.Stream(ctx, name)
		Must(t, err)
		return stream.CachedInfo().State
	}
	rig.Eventually(t, "the queues are empty", func() bool {
		requests := state("COMPACT_REQUEST_LIVE").Msgs + state("COMPACT_REQUEST_BATCH").Msgs
		summaries := state("COMPACT_SUMMARIZE_LIVE").Msgs + state("COMPACT_SUMMARIZE_BATCH").Msgs
		return requests+summaries == 0
	})
	Equal(t, "results ever written", int(state("COMPACT_RESULT").LastSeq), jobs)

	asked := map[string]bool{}
	for _, request := range standIn.Requests() {
		asked[regexp.MustCompile(`job\d+x`).FindString(request.Prompt)] = true
	}
	t.Logf("%v; %d LLM requests for %d jobs: %d were repeats", statuses, len(standIn.Requests()),
		len(asked), len(standIn.Requests())-len(asked))
}

func TestAnEventThatKeepsKillingWorkersIsDeadLettered(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	var victim atomic.Pointer[rig.Process]
	standIn := NewLLM(t, func(Asked) Answer {
		rig.Eventually(t, "the worker is known", func() bool { return victim.Load() != nil })
		victim.Swap(nil).Stop(syscall.SIGKILL)
		return Answer{}
	})
	serve := func(llm *LLM) *rig.Process {
		return rig.Start(t,
			rig.Command(t, "worker", "--nats", url, "--lease=1s", "--llm-model=m", "--llm-base-url", llm.URL))
	}
	first := serve(standIn)
	first.Await(t, "(worker ready)")
	id := strings.TrimSpace(rig.Publisher(t, "submit", rig.TempFile(t, talk("t")),
		"--threshold=3000", "--nats", url).Exits(t, 0).Out)
	for p, deaths := first, 1; deaths <= 7; deaths++ {
		victim.Store(p)
		select {
		case <-p.Exited:
		case <-rig.Context(t).Done():
			t.Fatalf("the job did not reach worker %d:\n%s", deaths, p.Log())
		}
		p = serve(map[bool]*LLM{true: standIn, false: NewLLM(t, nil)}[deaths < 7])
	}

	Has(t, rig.Publisher(t, "result", id, "--nats", url).Exits(t, 1).Err, "dead_lettered: workers died 7 times")
	Has(t, rig.Publisher(t, "status", "--json", "--nats", url).Exits(t, 0).Out,
		`"dead_letters": 1`, `"stage": "summarize"`)
	Has(t, rig.Publisher(t, "dead", "--json", "--nats", url).Exits(t, 0).Out, `"job_id": "`+id)
	saved := rig.TempFile(t, nil)
	rig.Publisher(t, "dead", "show", id, "-o", saved, "--nats", url).Exits(t, 0)
	Equal(t, "the saved transcript", rig.ReadFile(t, saved), string(talk("t")))
	rig.Publisher(t, "dead", "purge", "--nats", url).Exits(t, 2)
	rig.Eventually(t, "the event is acked", func() bool {
		return !strings.Contains(rig.Publisher(t, "status", "--json", "--nats", url).Out, `"in_flight": 1`)
	})
	rig.Publisher(t, "dead", "redrive", id, "--nats", url).Exits(t, 0)
	Has(t, rig.Publisher(t, "result", id, "--attempt=2", "--nats", url).Exits(t, 0).Out, "stand-in summary")
	rig.Publisher(t, "dead", "purge", id, "--nats", url).Exits(t, 1)
}
