package main

import (
	"context"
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
	// keeps is true when the command needs a store even if none is named.
	keeps bool
	// small is true when all that the command sends fits in memory.
	small bool
}

func (s *session) startLocal(ctx context.Context, streams cli.Streams, own *local) (err error) {
	store := own.store.Dir
	if store == "" && own.keeps {
		if store, err = cli.DefaultStore("publisher"); err != nil {
			return err
		}
	}
	config := worker.Config{Tracer: s.traces.Tracer(tracing.Scope), Log: s.log}
	// Results are collected at once, so they need not be kept long.
	config.Streams = queue.Settings{InMemory: own.small && store == "", ResultTTL: 5 * time.Minute}
	if own.llm != nil {
		if config.Summarizer, err = own.llm.Summarizer(config.Tracer, nil); err != nil {
			return err
		}
		config.LLMSlots = int(own.llm.Slots)
		streams.Say("No --nats given: running a NATS server and a worker inside this process.")
		if own.keeps {
			streams.Say("The archive is kept in %s.", store)
		}
	}

	// Commands that share a store take turns.
	server, err := embedded.Start(ctx, embedded.Config{Store: store, StoreWait: 10 * time.Minute})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, server.Close)
	if err := s.keep(server.Connect()); err != nil {
		return err
	}
	w, err := worker.New(ctx, s.nc, config)
	if err != nil || own.llm == nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- w.Run(ctx) }()
	s.closers = append(s.closers, func() error { stop(); return <-stopped })
	return nil
}
