package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/local"
	"github.com/compactd/compactd/internal/worker"
)

// connect does not wait for a broker that is down: the gateway serves without one.
func (s *service) connect(ctx context.Context, f *gatewayFlags, config worker.Config) (nc *nats.Conn, err error) {
	if f.NATS.URL != "" {
		nc, err = f.NATS.Connect("compactd-gateway", config.Log, nats.RetryOnFailedConnect(true))
		if err != nil {
			return nil, err
		}
		s.onStop(func() error { nc.Close(); return nil })
		if !nc.IsConnected() {
			config.Log.Warn("not connected to NATS yet; compacting here until then", "nats", f.NATS.Address())
		}
		return nc, nil
	}

	config.LLMSlots = int(f.LLM.Slots)
	if config.Summarizer, err = f.LLM.Summarizer(config.Tracer, config.Metrics); err != nil {
		return nil, err
	}
	config.Drain = workerDrain
	fleet, err := startFleet(ctx, f.Store, config)
	if err != nil {
		return nil, err
	}
	s.onStop(fleet.Close)
	s.whyDown = fleet.Err
	return fleet.Conn, nil
}

// startFleet takes the first default store that no other gateway has, so that several can run at once.
func startFleet(ctx context.Context, store string, config worker.Config) (*local.Supervised, error) {
	if store != "" {
		return local.Supervise(ctx, embedded.Config{Store: store, Log: config.Log}, config)
	}
	name := "gateway"
	for n := 2; ; n++ {
		store, err := cli.DefaultStore(name)
		if err != nil {
			return nil, err
		}
		fleet, err := local.Supervise(ctx, embedded.Config{Store: store, Log: config.Log}, config)
		if !errors.Is(err, embedded.ErrStoreInUse) {
			return fleet, err
		}
		name = fmt.Sprintf("gateway-%d", n)
	}
}

// workerDrain is short, because an unfinished job stays in the store and no agent is left to wait for it.
const workerDrain = 100 * time.Millisecond
