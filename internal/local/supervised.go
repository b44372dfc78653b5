package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/worker"
)

// restartEvery is the pause between tries to start a fleet again.
const restartEvery = 2 * time.Second

// Supervised is a working fleet that is started again whenever its server fails, as it does on a full disk.
type Supervised struct {
	// Conn connects to whichever server is running.
	Conn *nats.Conn

	// fleet is the newest one. While it is down, the cause of its Up says why.
	fleet atomic.Pointer[Fleet]

	stop    context.CancelFunc
	stopped chan error
}

// Supervise returns once the fleet has started for the first time. It runs until it is closed.
func Supervise(ctx context.Context, broker embedded.Config, config worker.Config) (*Supervised, error) {
	fleet, err := Start(ctx, broker, config)
	if err != nil {
		return nil, err
	}
	s := &Supervised{stopped: make(chan error, 1)}
	s.fleet.Store(fleet)
	s.Conn, err = nats.Connect("", nats.InProcessServer(s), nats.MaxReconnects(-1),
		nats.ReconnectWait(restartEvery/10), nats.Timeout(10*time.Second))
	if err != nil {
		return nil, errors.Join(err, fleet.Close())
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() { s.stopped <- s.run(ctx, fleet, broker, config) }()
	return s, nil
}

func (s *Supervised) run(ctx context.Context, fleet *Fleet, broker embedded.Config, config worker.Config) error {
	log := cmp.Or(broker.Log, slog.New(slog.DiscardHandler))
	broker.Log = nil // while the disk is full, each try would log the same errors
	for {
		fleet.Work(ctx)
		select {
		case <-ctx.Done():
			return fleet.Close()
		case <-fleet.Up.Done():
		}
		log.Error("the embedded NATS server has failed, and will be started again", "cause", s.Err())
		_ = fleet.Close() // it has said what is wrong
		var err error
		if fleet, err = restart(ctx, broker, config); err != nil {
			return nil // it was closed meanwhile
		}
		s.fleet.Store(fleet)
		log.Warn("the embedded NATS server is running again")
	}
}

// restart tries until ctx ends.
func restart(ctx context.Context, broker embedded.Config, config worker.Config) (*Fleet, error) {
	try := func() (*Fleet, error) {
		if err := checkRoom(broker.Store); err != nil {
			return nil, err
		}
		return Start(ctx, broker, config)
	}
	return backoff.RetryWithData(try, backoff.WithContext(backoff.NewConstantBackOff(restartEvery), ctx))
}

// checkRoom writes a file, since a server can start on a full disk and fail only at its first message.
func checkRoom(store string) error {
	probe := filepath.Join(cmp.Or(store, os.TempDir()), "probe-"+rand.Text())
	return errors.Join(os.WriteFile(probe, make([]byte, 1<<20), 0o600), os.Remove(probe))
}

// Err says why the fleet is down, or returns nil.
func (s *Supervised) Err() error { return context.Cause(s.fleet.Load().Up) }

// InProcessConn implements [nats.InProcessConnProvider].
func (s *Supervised) InProcessConn() (net.Conn, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	return s.fleet.Load().server.InProcessConn()
}

// Close stops the fleet for good.
func (s *Supervised) Close() error {
	s.Conn.Close()
	s.stop()
	return <-s.stopped
}
