// Package local runs a NATS server and a worker inside the process, for a command that is given no server.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/worker"
)

// Fleet is a server, a connection to it, and a worker that has set up the streams.
type Fleet struct {
	Conn *nats.Conn
	// Up ends, with the cause, if the server fails. No result would come after that.
	Up context.Context

	server *embedded.Server
	worker *worker.Worker
	// stopWorker returns once the worker has stopped.
	stopWorker func() error
	end        context.CancelCauseFunc
}

// Start starts the server. The worker takes no jobs until [Fleet.Work] is called.
func Start(ctx context.Context, broker embedded.Config, config worker.Config) (*Fleet, error) {
	f, err := start(ctx, broker, config)
	if err == nil || broker.Store == "" || errors.Is(err, embedded.ErrStoreInUse) || ctx.Err() != nil {
		return f, err
	}
	// A crash or a full disk can leave a consumer's file half written, and the server then refuses that consumer.
	if embedded.ForgetConsumers(ctx, broker) != nil {
		return nil, err
	}
	f, again := start(ctx, broker, config)
	if again == nil && broker.Log != nil {
		broker.Log.Error("the store was damaged, and its consumers have been made again", "cause", err)
	}
	return f, again
}

func start(ctx context.Context, broker embedded.Config, config worker.Config) (*Fleet, error) {
	server, err := embedded.Start(ctx, broker)
	if err != nil {
		return nil, err
	}
	f := &Fleet{server: server, stopWorker: func() error { return nil }}
	f.Up, f.end = context.WithCancelCause(context.Background())
	go f.watch()
	if f.Conn, err = server.Connect(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	if f.worker, err = worker.New(ctx, f.Conn, config); err != nil {
		// The server does not always say why it could not create its files.
		err = fmt.Errorf("%w; check that %s has room and can be written", err, cmp.Or(broker.Store, os.TempDir()))
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Fleet) watch() {
	select {
	case err := <-f.server.Failed():
		f.end(fmt.Errorf("%w; free that disk, or pass --store with a folder on another", err))
	case <-f.Up.Done():
	}
}

// Work runs the worker until ctx ends or the fleet is closed.
func (f *Fleet) Work(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- f.worker.Run(ctx) }()
	f.stopWorker = func() error {
		stop()
		select {
		case err := <-stopped:
			return err
		case <-f.Up.Done():
			return nil // the worker would only keep trying to store its results
		}
	}
}

// Close stops the worker, and then the server.
func (f *Fleet) Close() error {
	err := f.stopWorker()
	f.end(nil)
	f.Conn.Close()
	return errors.Join(err, f.server.Close())
}
