//go:build unix

package test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/monitor"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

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

func TestAWorkerWaitsForItsBrokerAndOutlivesOneThatComesBackEmpty(t *testing.T) {
	t.Parallel()
	address := fmt.Sprint("127.0.0.1:", rig.FreePort(t))
	url := "nats://" + address
	worker := rig.Start(t, rig.Command(t, "worker", "--nats", url, "--http=127.0.0.1:0"))
	health := worker.Await(t, `serving health and metrics\W+http\W+([\d.:]+)`)
	isReady := func() bool { return monitor.Probe(t.Context(), health) == nil }
	Equal(t, "ready with no broker", isReady(), false)

	input := rig.TempFile(t, Render("chat", User("Go."), Work("a", 9, 500)))
	for range 2 {
		broker, err := embedded.Start(t.Context(), embedded.Config{Listen: address})
		Must(t, err)
		rig.Eventually(t, "a job is answered", func() bool {
			return rig.Publisher(t, "compact", input, "--threshold=3000", "--nats", url).Code == 0
		})
		rig.Eventually(t, "the worker is ready", isReady)
		Must(t, broker.Close())
		rig.Eventually(t, "the worker is not ready", func() bool { return !isReady() })
	}
}
