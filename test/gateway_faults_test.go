//go:build unix

package test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

const replicaThreshold = 4000

// replica is a gateway behind a load balancer, which stops using it once it is killed.
type replica struct {
	rig.Gateway
	killed atomic.Bool
}

// agent sends its whole history on each turn, to each replica in turn.
type agent struct {
	format  string
	history []byte
	turns   int
	// last is what the provider got on the turn before.
	last []Piece
}

// deployment is two replicas, a worker and a broker, each a process, with an agent for each format.
type deployment struct {
	t        *testing.T
	provider *mirror
	llm      *LLM
	agents   []*agent

	brokerAddress, brokerStore string
	broker, worker             *rig.Process
	replicas                   [2]atomic.Pointer[replica]
}

func newDeployment(t *testing.T) *deployment {
	d := &deployment{t: t, provider: newMirror(t), llm: NewLLM(t, nil), brokerStore: t.TempDir()}
	d.brokerAddress = fmt.Sprint("127.0.0.1:", rig.FreePort(t))
	for _, format := range Formats() {
		d.agents = append(d.agents, &agent{format: format, history: Render(format, User("Go."))})
	}
	d.startBroker()
	d.startWorker()
	d.startReplica(0)
	d.startReplica(1)
	return d
}

// startBroker keeps the broker's own worker to the batch lane, where it gets none of the gateways' jobs.
func (d *deployment) startBroker() {
	d.broker, _ = rig.StartWorker(d.t, "--embedded", "--listen", d.brokerAddress, "--store", d.brokerStore,
		"--lanes=batch", "--lease=1s")
}

func (d *deployment) startWorker() {
	d.worker, _ = rig.StartWorker(d.t, "--nats=nats://"+d.brokerAddress, "--lease=1s",
		"--llm-model=m", "--llm-base-url", d.llm.URL)
}

func (d *deployment) startReplica(i int) {
	g := rig.StartGateway(d.t, d.provider.url, "--nats=nats://"+d.brokerAddress, "--wait=300ms",
		fmt.Sprint("--threshold=", replicaThreshold))
	d.replicas[i].Store(&replica{Gateway: g})
}

func (d *deployment) killReplica(i int) {
	r := d.replicas[i].Load()
	r.killed.Store(true)
	r.Stop(syscall.SIGKILL)
}

// send tries the other replica only if the first has been killed.
func (d *deployment) send(a *agent) (forwarded, error) {
	r := d.replicas[a.turns%2].Load()
	got, err := tryPrompt(rig.Context(d.t), r.URL, a.format, a.history)
	if err != nil && r.killed.Load() {
		return tryPrompt(rig.Context(d.t), d.replicas[(a.turns+1)%2].Load().URL, a.format, a.history)
	}
	return got, err
}

// turn checks one request. It reports whether that changed the prompt's start although it made no cut.
func (d *deployment) turn(a *agent) (diverged bool) {
	a.turns++
	tag := fmt.Sprint("turn", a.turns, "x")
	a.history = Continue(a.format, a.history, tag, Work(tag, 1, 150), Talk(tag, 1, 300))
	got, err := d.send(a)
	if err != nil {
		d.t.Errorf("%s, turn %d: %v", a.format, a.turns, err)
		return false
	}
	prompt := Read([]byte(got.body))
	Has(d.t, prompt.Text(), "question "+tag)
	for flaw, count := range prompt.Flaws() {
		if count > 0 {
			d.t.Errorf("%s, turn %d: a provider would refuse this: %s", a.format, a.turns, flaw)
		}
	}
	// A word has a token or more.
	if words := len(strings.Fields(prompt.Text())); words > replicaThreshold {
		d.t.Errorf("%s, turn %d: %d words were forwarded", a.format, a.turns, words)
	}
	last := a.last
	a.last = prompt.Pieces
	extends := len(a.last) >= len(last) && slices.Equal(a.last[:len(last)], last)
	return got.status != "compacted" && !extends
}

// play has all agents work from before an event until several thresholds' worth of turns after it.
// It reports whether, between cuts, every prompt extended the one before.
func (d *deployment) play(event func()) (agreed bool) {
	const turnsAfter = 16
	var started, agents sync.WaitGroup
	var happened, diverged atomic.Bool
	started.Add(len(d.agents))
	for _, a := range d.agents {
		agents.Go(func() {
			hasStarted := sync.OnceFunc(started.Done)
			for after := 0; after < turnsAfter && !d.t.Failed(); {
				if d.turn(a) {
					diverged.Store(true)
				}
				hasStarted()
				if happened.Load() {
					after++
				}
			}
			hasStarted()
		})
	}
	// The agents must end even if the event stops the test.
	func() {
		defer agents.Wait()
		defer happened.Store(true)
		started.Wait()
		event()
	}()
	if d.t.Failed() {
		d.t.FailNow()
	}
	return !diverged.Load()
}

// awaitCalm plays until the worker writes summaries and the replicas send the same prefixes.
func (d *deployment) awaitCalm() {
	rig.Eventually(d.t, "the replicas agree, and the worker summarizes", func() bool {
		summaries := len(d.llm.Requests())
		return d.play(func() {}) && len(d.llm.Requests()) > summaries
	})
}

func TestOnlyTheRequestsThatAKilledReplicaHeldFail(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	doomed := holdStream(t, d.replicas[0].Load().URL)
	spared := holdStream(t, d.replicas[1].Load().URL)
	d.awaitCalm()

	d.play(func() { d.killReplica(0) })
	d.play(func() { d.worker.Stop(syscall.SIGKILL) })
	d.play(func() { d.broker.Stop(syscall.SIGKILL) })
	d.play(func() { d.startReplica(0) })
	d.play(d.startBroker)
	d.play(d.startWorker)
	d.awaitCalm()

	_, err := doomed()
	Equal(t, "the end of the killed replica's stream", err, io.ErrUnexpectedEOF)
	close(d.provider.finish)
	events, err := spared()
	Must(t, err)
	Equal(t, "the rest of the other's stream", events, lastEvent)
}
