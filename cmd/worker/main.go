// Command worker compacts the transcripts that agents publish to NATS JetStream.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/alecthomas/kong"
	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/monitor"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/tracing/export"
	"github.com/compactd/compactd/internal/worker"
)

const defaultHTTP = "127.0.0.1:9464"

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, streams cli.Streams) int {
	return cli.Run(ctx, parser(streams), args, streams)
}

func parser(streams cli.Streams) *kong.Kong {
	const about = "Compacts the transcripts that agents publish to NATS JetStream. " +
		"Give it --nats URL, or --embedded to be the server too."
	return cli.Parser("worker", about, &flags{}, streams, kong.Vars{"default_http": defaultHTTP})
}

// Run serves until ctx ends.
func (f *flags) Run(ctx context.Context, streams cli.Streams) (err error) {
	if f.Probe {
		return monitor.Probe(ctx, f.HTTP)
	}
	if err := f.chooseServer(); err != nil {
		return err
	}
	log := f.Log.Logger(streams.Err, slog.LevelInfo)
	listener, err := monitor.Listen(f.HTTP, defaultHTTP)
	if err != nil {
		return err
	}
	log.Info("serving health and metrics", "http", listener.Addr().String())
	health, err := monitor.Serve(ctx, listener)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, health.Close()) }()
	traces, flush, err := export.Start(ctx, "compactd-worker", cli.Version(), log)
	if err != nil {
		return cli.WithCode(cli.ExitUsage, err)
	}
	defer flush()

	config := f.config()
	cli.TuneGC(config.MaxBytes)
	config.Log = log
	config.Tracer = traces.Tracer(tracing.Scope)
	config.Metrics = health.Recorder
	config.Summarizer, err = f.LLM.Summarizer(config.Tracer, config.Metrics)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	nc, address, stopServer, err := f.connect(ctx, log, stop)
	if errors.Is(err, context.Canceled) {
		return nil // it was stopped while it waited for the broker
	}
	if err != nil {
		return err
	}
	defer func() {
		nc.Close()
		err = errors.Join(err, stopServer())
	}()

	w, err := worker.New(ctx, nc, config)
	if err != nil && ctx.Err() != nil {
		return serverFailure(ctx) // it was stopped while it waited for a quorum
	}
	if err != nil {
		return err
	}
	health.ReadyWhen(func() error {
		if ctx.Err() != nil {
			return errors.New("stopping")
		}
		return w.Ready()
	})
	log.Info("worker ready", "nats", address, "model", f.LLM.Model, "version", cli.Version())
	defer log.Info("worker stopped")
	err = w.Run(ctx)
	return cmp.Or(serverFailure(ctx), err)
}

// serverFailure returns the embedded server's failure, if that is what ended ctx.
func serverFailure(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, errServerFailed) {
		return cause
	}
	return nil
}

func (f *flags) chooseServer() (err error) {
	switch {
	case !f.Embedded && f.NATS.URL == "":
		return cli.Usagef("pass --nats URL to join a server, or --embedded to run one")
	case f.Embedded && f.NATS.URL != "" && f.NATS.URL != os.Getenv("NATS_URL"):
		return cli.Usagef("pass --nats or --embedded, not both")
	case f.Embedded && f.Store == "":
		f.Store, err = cli.DefaultStore("worker")
	}
	return err
}

var errServerFailed = errors.New("the embedded NATS server cannot go on")

// connect waits for the broker, or starts one. It calls stop if that one fails.
func (f *flags) connect(
	ctx context.Context, log *slog.Logger, stop context.CancelCauseFunc,
) (nc *nats.Conn, address string, stopServer func() error, err error) {
	if !f.Embedded {
		nc, err = f.NATS.ConnectWhenUp(ctx, "compactd-worker", log)
		return nc, f.NATS.Address(), func() error { return nil }, err
	}
	server, err := embedded.Start(ctx, embedded.Config{Listen: f.Listen, Store: f.Store, Log: log})
	if err != nil {
		return nil, "", nil, err
	}
	nc, err = server.Connect()
	if err != nil {
		return nil, "", nil, errors.Join(err, server.Close())
	}
	go func() {
		select {
		case failure := <-server.Failed():
			stop(fmt.Errorf("%w: %w", errServerFailed, failure))
		case <-ctx.Done():
		}
	}()
	log.Info("embedded NATS server ready", "url", server.URL(), "store", f.Store)
	return nc, server.URL(), server.Close, nil
}
