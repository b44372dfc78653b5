package local_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/local"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

// started returns a fleet and a client of it. The fleet is closed with the test, unless stop has closed it before.
func started(t *testing.T, broker embedded.Config) (fleet *local.Fleet, c *client.Client, stop func()) {
	t.Helper()
	fleet, err := local.Start(rig.Context(t), broker, worker.Config{})
	Must(t, err)
	stop = sync.OnceFunc(func() { Must(t, fleet.Close()) })
	t.Cleanup(stop)
	c, err = client.New(fleet.Conn)
	Must(t, err)
	return fleet, c, stop
}

func longSession() client.Request {
	return client.Request{Transcript: Render("chat", User("Go."), Work("a", 20, 300)), Threshold: 4000}
}

func TestAFleetCompactsOnceItIsToldToWork(t *testing.T) {
	t.Parallel()
	ctx := rig.Context(t)
	fleet, c, _ := started(t, embedded.Config{})
	job, err := c.Submit(ctx, longSession())
	Must(t, err)
	_, err = c.Result(ctx, job)
	Equal(t, "no result before", errors.Is(err, client.ErrNotReady), true)

	fleet.Work(ctx)
	result, err := c.Wait(ctx, job)
	Must(t, err)
	Equal(t, "status", result.Status, client.StatusPruned)
}

func TestAJobInAStoreOutlastsItsFleet(t *testing.T) {
	t.Parallel()
	ctx := rig.Context(t)
	broker := embedded.Config{Store: t.TempDir()}
	_, c, stop := started(t, broker)
	job, err := c.Submit(ctx, longSession())
	Must(t, err)
	stop()

	fleet, c, _ := started(t, broker)
	fleet.Work(ctx)
	result, err := c.Wait(ctx, job)
	Must(t, err)
	Equal(t, "status", result.Status, client.StatusPruned)
}

func TestAStoreServesOneFleetAtATime(t *testing.T) {
	t.Parallel()
	broker := embedded.Config{Store: t.TempDir()}
	started(t, broker)
	_, err := local.Start(rig.Context(t), broker, worker.Config{})
	Equal(t, "in use", errors.Is(err, embedded.ErrStoreInUse), true)
}

func TestAFleetIsUpUntilItIsClosed(t *testing.T) {
	t.Parallel()
	fleet, _, stop := started(t, embedded.Config{})
	ctx, stopWorking := context.WithCancel(t.Context())
	fleet.Work(ctx)
	stopWorking()
	Must(t, fleet.Conn.Flush())
	Must(t, fleet.Up.Err())

	stop()
	Equal(t, "closing is no failure", errors.Is(context.Cause(fleet.Up), context.Canceled), true)
	Equal(t, "the connection is closed", fleet.Conn.IsClosed(), true)
}

func TestAFleetThatCannotSetUpItsStreamsNamesItsStoreAndLetsGoOfIt(t *testing.T) {
	t.Parallel()
	broker := embedded.Config{Store: t.TempDir()}
	var config worker.Config
	config.Streams.Replicas = 3 // more than one server can keep
	_, err := local.Start(rig.Context(t), broker, config)
	Has(t, fmt.Sprint(err), "check that "+broker.Store)
	started(t, broker)
}
