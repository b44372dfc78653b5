package main

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/local"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/worker"
)

// storeFlags say where the local server keeps what must outlive the command.
type storeFlags struct {
	Dir string `name:"store" group:"NATS" placeholder:"DIR" help:"Without --nats, where the archive is kept. The default is compactd/publisher in the user's cache folder."`
}

// localOptions shape the server and worker that run inside this process when no server is named.
type localOptions struct {
	// llm is nil for a command that only reads, and so needs no worker.
	llm   *cli.LLMFlags
	store storeFlags
	// persistent is true when the command needs the archive, and so a store even if none is named.
	persistent bool
	// inMemory is true when all that the command sends fits in memory.
	inMemory bool
}

func (s *session) startLocal(
	ctx context.Context, streams cli.Streams, options *localOptions,
) (_ *nats.Conn, err error) {
	store := options.store.Dir
	if store == "" && options.persistent {
		store, err = cli.DefaultStore("publisher")
		if err != nil {
			return nil, err
		}
	}
	config := worker.Config{Tracer: s.traces.Tracer(tracing.Scope), Log: s.log}
	// Results are collected at once, so they need not be kept long.
	config.Streams = queue.Settings{InMemory: options.inMemory && store == "", ResultTTL: 5 * time.Minute}
	if options.llm != nil {
		config.Summarizer, err = options.llm.Summarizer(config.Tracer, nil)
		if err != nil {
			return nil, err
		}
		config.LLMSlots = int(options.llm.Slots)
		streams.Say("No --nats given: running a NATS server and a worker inside this process.")
		if options.persistent {
			streams.Say("The archive is kept in %s.", store)
		}
	}

	// Only one server can use a store, so a second command waits for the first to end.
	fleet, err := local.Start(ctx, embedded.Config{Store: store, StoreWait: 10 * time.Minute, Log: s.log}, config)
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, fleet.Close)
	s.up = fleet.Up
	if options.llm != nil {
		fleet.Work(ctx)
	}
	return fleet.Conn, nil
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
