package main

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/trace"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing/export"
)

// serverFlags say where jobs go.
type serverFlags struct {
	NATS   cli.NATSFlags `embed:"" group:"NATS"`
	Tenant string        `group:"NATS" default:"default" help:"The tenant whose subjects to use."`
	Log    cli.LogFlags  `embed:"" group:"Logging"`
}

// session is a connection to a named server, or to one inside this process.
type session struct {
	*client.Client
	store   *queue.Store
	traces  trace.TracerProvider
	log     *slog.Logger
	closers []func() error
	// up lasts as long as the local server works. It is nil with a named server.
	up context.Context
}

// open connects. With no server named it starts the local one, or fails if that is nil.
func (f *serverFlags) open(ctx context.Context, streams cli.Streams, inProcess *localOptions) (_ *session, err error) {
	s := &session{log: f.Log.Logger(streams.Err, slog.LevelWarn)}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	traces, flush, err := export.Start(ctx, "compactd-publisher", cli.Version(), s.log)
	if err != nil {
		return nil, cli.WithCode(cli.ExitUsage, err)
	}
	s.traces = traces
	s.closers = append(s.closers, func() error { flush(); return nil })

	var nc *nats.Conn
	switch {
	case f.NATS.URL != "":
		if inProcess != nil && inProcess.llm != nil && inProcess.llm.Model != "" {
			streams.Say("The --llm flags are ignored with --nats: the workers there choose the model.")
		}
		nc, err = f.NATS.Connect("compactd-publisher", s.log)
	case inProcess == nil:
		err = cli.Usagef("this command needs a running server: pass --nats URL or set NATS_URL")
	default:
		nc, err = s.startLocal(ctx, streams, inProcess)
	}
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() error { nc.Close(); return nil })
	conn, err := queue.NewConn(nc)
	if err != nil {
		return nil, err
	}
	s.store = conn.Store()
	s.Client, err = client.New(nc, client.WithTenant(f.Tenant), client.WithTracerProvider(s.traces))
	return s, withExitCode(err)
}

func (s *session) close() {
	for _, closer := range slices.Backward(s.closers) {
		if err := closer(); err != nil {
			s.log.Warn("could not shut down cleanly", "error", err)
		}
	}
}

// withExitCode marks the client's errors that mean bad usage or input.
func withExitCode(err error) error {
	if errors.Is(err, client.ErrInvalid) || errors.Is(err, client.ErrJobConflict) || errors.Is(err, client.ErrBadRef) ||
		errors.Is(err, client.ErrEdited) || errors.Is(err, client.ErrNotArchived) {
		return cli.WithCode(cli.ExitUsage, err)
	}
	return err
}
