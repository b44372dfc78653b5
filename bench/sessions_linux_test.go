package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// BenchmarkGatewaySessionsThroughFailures fails if any request does, other than one that the killed replica held.
func BenchmarkGatewaySessionsThroughFailures(b *testing.B) {
	// It takes so many turns to fill a replica's memory of prefixes.
	const sessions, turns, atOnce = 500, 80, 16
	tokenOf := func(tenant int) string { return fmt.Sprint("a-token-of-tenant-", tenant) }
	var tokens strings.Builder
	for tenant := range 3 {
		fmt.Fprintf(&tokens, "tenant%d %s\n", tenant, tokenOf(tenant))
	}
	upstream, model, store := startProvider(b), NewLLM(b, nil), b.TempDir()
	address := fmt.Sprint("127.0.0.1:", rig.FreePort(b))

	var broker, worker *rig.Process
	var replicas [2]atomic.Pointer[rig.Gateway]
	startBroker := func() {
		// Its own worker keeps to the batch lane, where it gets none of the gateways' jobs.
		broker, _ = rig.StartWorker(b, "--embedded", "--listen", address, "--store", store,
			"--lanes=batch", "--lease=2s")
	}
	startWorker := func() {
		worker, _ = rig.StartWorker(b, "--nats=nats://"+address, "--lease=2s",
			"--llm-model=m", "--llm-base-url", model.URL)
	}
	startReplica := func(i int) {
		replicas[i].Store(new(rig.StartGateway(b, upstream, "--nats=nats://"+address,
			"--threshold=5000", "--wait=300ms", "--tokens", rig.TempFile(b, []byte(tokens.String())))))
	}
	startBroker()
	startWorker()
	startReplica(0)
	startReplica(1)

	prompts := make([]prompt, sessions)
	for i := range prompts {
		format := Formats()[i%len(Formats())]
		prompts[i] = prompt{format, Render(format, User(fmt.Sprint("Session ", i)))}
	}
	send := func(session int, replica *rig.Gateway) error {
		ctx, cancel := context.WithCancel(b.Context())
		defer cancel()
		_, body, err := prompts[session].open(ctx, replica.URL+"/_token/"+tokenOf(session%3))
		if err == nil {
			_, err = io.Copy(io.Discard, body)
		}
		return err
	}
	var killed atomic.Pointer[rig.Gateway]
	kills := map[int]func(){
		5:  func() { worker.Stop(syscall.SIGKILL) },
		10: func() { killed.Store(replicas[0].Load()); killed.Load().Stop(syscall.SIGKILL) },
		15: func() { broker.Stop(syscall.SIGKILL) },
	}
	restarts := map[int]func(){6: startWorker, 11: func() { startReplica(0) }, 17: startBroker}
	var memory []float64
	for turn := range turns {
		if restart := restarts[turn]; restart != nil {
			restart()
		}
		perSecond(b, sessions, atOnce, func(i int) error {
			if kill := kills[turn]; kill != nil && i == sessions/2 {
				kill()
			}
			tag := fmt.Sprint("s", i, "t", turn, "x")
			prompts[i].body = Continue(prompts[i].format, prompts[i].body, tag, Work(tag, 1, 300), Talk(tag, 1, 200))
			replica := replicas[(i+turn)%2].Load()
			err := send(i, replica)
			if err != nil && replica == killed.Load() {
				return send(i, replicas[1].Load())
			}
			return err
		})
		memory = append(memory, memoryMB(b, replicas[1].Load().Process, "VmRSS"))
	}
	report(figure{
		"A replica's memory at the end of 500 sessions", "MB", slices.Max(memory[turns-5:]),
		slices.Max(memory[turns-20 : turns-15]), "15 turns earlier", goal{most: 1.1},
	})
}
