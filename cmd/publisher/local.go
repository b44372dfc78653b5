package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/worker"
)

// storeFlags say where the local server keeps what must outlive the command.
type storeFlags struct {
	Dir string `name:"store" group:"NATS" placeholder:"DIR" help:"Without --nats, where the archive is kept. The default is compactd/publisher in the user's cache folder."`
}

// local is the server and worker that run inside this process when no server is named.
type local struct {
	// llm is nil for a command that only reads, and so needs no worker.
	llm   *cli.LLMFlags
	store storeFlags
	// persistent is true when the command needs the archive, and so a store even if none is named.
	persistent bool
	// inMemory is true when all that the command sends fits in memory.
	inMemory bool
}

func (s *session) startLocal(ctx context.Context, streams cli.Streams, options *local) (err error) {
	store := options.store.Dir
	if store == "" && options.persistent {
		store, err = cli.DefaultStore("publisher")
		if err != nil {
			return err
		}
	}
	config := worker.Config{Tracer: s.traces.Tracer(tracing.Scope), Log: s.log}
	// Results are collected at once, so they need not be kept long.
	config.Streams = queue.Settings{InMemory: options.inMemory && store == "", ResultTTL: 5 * time.Minute}
	if options.llm != nil {
		config.Summarizer, err = options.llm.Summarizer(config.Tracer, nil)
		if err != nil {
			return err
		}
		config.LLMSlots = int(options.llm.Slots)
		streams.Say("No --nats given: running a NATS server and a worker inside this process.")
		if options.persistent {
			streams.Say("The archive is kept in %s.", store)
		}
	}

	// Only one server can use a store, so a second command waits for the first to end.
	server, err := embedded.Start(ctx, embedded.Config{Store: store, StoreWait: 10 * time.Minute, Log: s.log})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, server.Close)
	s.watch(server)
	if err := s.useConnection(server.Connect()); err != nil {
		return err
	}
	w, err := worker.New(ctx, s.nc, config)
	if err != nil {
		// The server does not always say why it could not create its files.
		return fmt.Errorf("%w; check that %s has room and can be written", err, cmp.Or(store, os.TempDir()))
	}
	if options.llm == nil {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- w.Run(ctx) }()
	s.closers = append(s.closers, func() error {
		stop()
		select {
		case err := <-stopped:
			return err
		case <-s.up.Done():
			return nil // the worker would only keep trying to store its results
		}
	})
	return nil
}

// watch ends s.up if the local server fails.
func (s *session) watch(server *embedded.Server) {
	up, end := context.WithCancelCause(context.Background())
	s.up = up
	s.closers = append(s.closers, func() error { end(nil); return nil })
	go func() {
		select {
		case err := <-server.Failed():
			end(fmt.Errorf("%w; free that disk, or pass --store with a folder on another", err))
		case <-up.Done():
		}
	}()
}

// whileUp returns a context that also ends, with the cause, if the local server fails. No result would come then.
func (s *session) whileUp(ctx context.Context) context.Context {
	if s.up == nil {
		return ctx
	}
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(s.up, func() { cancel(context.Cause(s.up)) })
	return ctx
}
