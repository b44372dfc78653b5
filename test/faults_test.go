//go:build unix

package test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/offline"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

var faultJobs = flag.Int("jobs", 320, "how many jobs the fault test sends; above 1,000 each fault strikes three times")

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

// fleet is three worker processes on a three-node cluster, with a model that can be made to fail or hang.
type fleet struct {
	t       *testing.T
	ctx     context.Context
	cluster *rig.Cluster
	js      jetstream.JetStream
	llm     *LLM
	workers [3]*rig.Process

	storageMiB       int
	failing, hanging atomic.Bool
	// extra holds the jobs that the faults themselves have had accepted, by the client that sent them.
	extra map[*client.Client][]client.Job
}

func newFleet(ctx context.Context, t *testing.T, jobs int) *fleet {
	f := &fleet{t: t, ctx: ctx, cluster: rig.NewCluster(t), extra: map[*client.Client][]client.Job{}}
	f.storageMiB = 128 + jobs/16 // room for every result, and little more
	f.llm = NewLLM(t, func(a Asked) Answer {
		if f.hanging.Load() {
			<-a.Gone
		}
		return Answer{Text: Summary, Hangup: f.failing.Load()}
	})
	for i := range f.workers {
		f.startWorker(i)
	}
	var err error
	f.js, err = jetstream.New(rig.Connect(t, f.cluster.URL))
	Must(t, err)
	return f
}

func (f *fleet) startWorker(i int) {
	f.workers[i], _ = rig.StartWorker(f.t, "--nats", f.cluster.URL, "--replicas=3", "--lease", lease.String(),
		fmt.Sprint("--max-storage-mib=", f.storageMiB),
		"--llm-model=m", "--llm-base-url", f.llm.URL, "--llm-timeout=3s", "--llm-retries=1")
}

func (f *fleet) killWorker(i int) {
	f.workers[i].Stop(syscall.SIGKILL)
	f.startWorker(i)
}

func (f *fleet) pauseWorkerPastItsLease() {
	Must(f.t, f.workers[2].Process.Signal(syscall.SIGSTOP))
	<-time.After(2 * lease)
	Must(f.t, f.workers[2].Process.Signal(syscall.SIGCONT))
}

func (f *fleet) wipeConsumers() {
	for _, stream := range []string{"COMPACT_REQUEST_LIVE", "COMPACT_SUMMARIZE_BATCH"} {
		rig.Eventually(f.t, "the consumer is deleted", func() bool {
			ctx, cancel := context.WithTimeout(f.ctx, 5*time.Second) // an election may still be going on
			defer cancel()
			return f.js.DeleteConsumer(ctx, stream, "workers") == nil
		})
	}
}

// flood has one tenant queue summaries at a hung model, and requires another's deadline to be kept.
func (f *fleet) flood() {
	f.hanging.Store(true)
	defer f.hanging.Store(false)
	flooder := rig.Client(f.t, f.cluster.URL, client.WithTenant("flooder"))
	for range 40 {
		job, err := flooder.Submit(f.ctx, client.Request{Transcript: talk("flood"), Threshold: 3000})
		Must(f.t, err)
		f.extra[flooder] = append(f.extra[flooder], job)
	}
	other := rig.Client(f.t, f.cluster.URL)
	request := client.Request{Transcript: talk("urgent"), Threshold: 3000, Deadline: time.Now().Add(time.Second)}
	request.Options.Fallback = client.FallbackDigest
	result, err := other.Compact(f.ctx, request)
	Must(f.t, err)
	Equal(f.t, "the urgent job", result.Status, client.StatusDigested)
	f.t.Logf("the urgent job was answered %s after its deadline", time.Since(request.Deadline).Round(time.Millisecond))
	f.extra[other] = append(f.extra[other], client.Job{ID: result.JobID})
}

// fillStorage sends large batch jobs, while no worker runs, until the sender is refused.
func (f *fleet) fillStorage() {
	for _, worker := range f.workers {
		worker.Stop(syscall.SIGTERM)
	}
	noise := make([]byte, 600<<10)
	_, _ = rand.Read(noise) // it never fails
	picture := Step{Role: "user", Text: "See this.", Image: base64.StdEncoding.EncodeToString(noise)}
	request := client.Request{Transcript: Render("chat", picture, Talk("fill", 12, 400)), Threshold: 3000}
	request.Lane = client.LaneBatch
	request.Options.Fallback = client.FallbackDigest

	filler := rig.Client(f.t, f.cluster.URL, client.WithTenant("filler"))
	for {
		request.JobID = rand.Text()
		job, err := filler.Submit(f.ctx, request)
		if errors.Is(err, client.ErrStorageFull) {
			break
		}
		Must(f.t, err)
		f.extra[filler] = append(f.extra[filler], job)
	}
	for i := range f.workers {
		f.startWorker(i)
	}
}

func (f *fleet) faults() []func() {
	return []func(){
		func() { f.hanging.Store(true); f.killWorker(0) },
		func() { f.killWorker(1); f.hanging.Store(false) },
		f.pauseWorkerPastItsLease,
		func() { f.failing.Store(true); f.cluster.RestartLeader(f.t, "COMPACT_RESULT") },
		func() { f.failing.Store(false); f.cluster.RestartLeader(f.t, "COMPACT_REQUEST_LIVE") },
		f.wipeConsumers,
		f.flood,
		f.fillStorage,
	}
}

func (f *fleet) state(name string) jetstream.StreamState {
	stream, err := f.js.Stream(f.ctx, name)
	Must(f.t, err)
	return stream.CachedInfo().State
}

// submitWhenThereIsRoom outlasts [fleet.fillStorage], which may leave no room even for a small job.
func submitWhenThereIsRoom(ctx context.Context, c *client.Client, request client.Request) (client.Job, error) {
	return backoff.RetryWithData(func() (client.Job, error) {
		job, err := c.Submit(ctx, request)
		if errors.Is(err, client.ErrStorageFull) {
			return job, err
		}
		return job, backoff.Permanent(err)
	}, backoff.WithContext(backoff.NewExponentialBackOff(), ctx))
}

func TestEveryAcceptedJobGetsOneResultUnderFaults(t *testing.T) {
	jobs, rounds := *faultJobs, 1
	if jobs > 1000 {
		rounds = 3
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rounds)*6*time.Minute)
	defer cancel()
	f := newFleet(ctx, t, jobs)
	c := rig.Client(t, f.cluster.URL)

	// Each fault strikes in the middle of its own share of the jobs.
	var submitting errgroup.Group
	submitting.SetLimit(16)
	accepted := make([]client.Job, jobs)
	faults := f.faults()
	share := jobs / rounds / len(faults)
	for i := range jobs {
		submitting.Go(func() (err error) {
			accepted[i], err = submitWhenThereIsRoom(ctx, c, faultJob(i))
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
		statuses[result.Status]++
		if i%5 != 0 {
			calm, _, err := offline.Compact(ctx, faultJob(i))
			Must(t, err)
			Equal(t, job.ID+" equals a calm run's", string(result.Transcript) == string(calm.Transcript), true)
		}
	}
	extra := 0
	for sender, sent := range f.extra {
		for _, job := range sent {
			if _, err := sender.Wait(ctx, job); err != nil {
				t.Fatalf("job %s: %v", job.ID, err)
			}
			extra++
		}
	}

	rig.Eventually(t, "the queues are empty", func() bool {
		requests := f.state("COMPACT_REQUEST_LIVE").Msgs + f.state("COMPACT_REQUEST_BATCH").Msgs
		summaries := f.state("COMPACT_SUMMARIZE_LIVE").Msgs + f.state("COMPACT_SUMMARIZE_BATCH").Msgs
		return requests+summaries == 0
	})
	Equal(t, "results ever written", int(f.state("COMPACT_RESULT").LastSeq), jobs+extra)

	requests := 0
	asked := map[string]bool{}
	jobTag := regexp.MustCompile(`job\d+x`)
	for _, request := range f.llm.Requests() {
		if tag := jobTag.FindString(request.Prompt); tag != "" {
			asked[tag] = true
			requests++
		}
	}
	t.Logf("%v, and %d jobs of the flood and the fill; %d LLM requests for %d jobs: %d were repeats",
		statuses, extra, requests, len(asked), requests-len(asked))
}
