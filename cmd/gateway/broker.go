package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/embedded"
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
	server, err := startServer(ctx, f.Store, config.Log)
	if err != nil {
		return nil, err
	}
	s.onStop(server.Close)
	if nc, err = server.Connect(); err != nil {
		return nil, err
	}
	s.onStop(func() error { nc.Close(); return nil })
	return nc, s.startWorker(ctx, nc, config)
}

// startServer takes the first default store that no other gateway has, so that several can run at once.
func startServer(ctx context.Context, store string, log *slog.Logger) (*embedded.Server, error) {
	if store != "" {
		return embedded.Start(ctx, embedded.Config{Store: store, Log: log})
	}
	name := "gateway"
	for n := 2; ; n++ {
		store, err := cli.DefaultStore(name)
		if err != nil {
			return nil, err
		}
		server, err := embedded.Start(ctx, embedded.Config{Store: store, Log: log})
		if !errors.Is(err, embedded.ErrStoreInUse) {
			return server, err
		}
		name = fmt.Sprintf("gateway-%d", n)
	}
}

// startWorker runs a worker until the service stops, which is after the last request has ended.
func (s *service) startWorker(ctx context.Context, nc *nats.Conn, config worker.Config) error {
	config.Drain = workerDrain
	w, err := worker.New(ctx, nc, config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() { stopped <- w.Run(ctx) }()
	s.onStop(func() error {
		stop()
		return <-stopped
	})
	return nil
}

// workerDrain is short, because an unfinished job stays in the store and no agent is left to wait for it.
const workerDrain = 100 * time.Millisecond
