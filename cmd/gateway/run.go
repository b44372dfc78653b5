package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/notes"
)

type runCommand struct {
	Gateway gatewayFlags `embed:""`
	HTTP    string       `name:"http" group:"Observability" placeholder:"HOST:PORT" help:"Where to serve the page of sessions and the metrics. By default they are not served."`
	Agent   []string     `arg:"" env:"-" help:"The agent's command and arguments, after --."`
}

// Run ends with the agent's exit code.
func (c *runCommand) Run(ctx context.Context, streams cli.Streams) (err error) {
	config, err := c.Gateway.config()
	if err != nil {
		return err
	}
	if _, err := exec.LookPath(c.Agent[0]); err != nil {
		return cli.WithCode(exitNotFound, err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	child, err := agentCommand(c.Agent, "http://"+listener.Addr().String(), config.Upstreams)
	if err == nil && !config.DryRun {
		attachRecall(agentName(c.Agent[0]), child, "http://"+listener.Addr().String())
	}
	// The agent owns the terminal, so only errors are logged.
	s := &service{log: c.Gateway.Log.Logger(streams.Err, slog.LevelError)}
	defer func() { err = errors.Join(err, s.stop(time.Second)) }()
	if err == nil {
		err = s.start(ctx, &c.Gateway, config, listener, c.HTTP)
	}
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	if s.page != "" {
		streams.Say("compactd: sessions are shown at %s", s.page)
	}

	err = runAgent(child, streams)
	streams.Say("compactd: %s", savings(s.gateway.Sessions.Totals(), config.DryRun))
	return err
}

// The exit codes of a shell for a command that it cannot find, and for one that a signal ended.
const exitNotFound, exitSignalled = 127, 128

func runAgent(child *exec.Cmd, streams cli.Streams) error {
	child.Stdin = streams.In
	child.Stdout = streams.Out
	child.Stderr = streams.Err
	// The gateway must outlive the agent, which may take Ctrl-C to mean "stop this step".
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup, catching hangups would keep the agent from inheriting that they are ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			// The terminal has sent its interrupt to the agent too, and two in a row would make many agents quit.
			if received != os.Interrupt {
				_ = child.Process.Signal(received) // it may have just ended
			}
		case err := <-ended:
			return exitOf(err)
		}
	}
}

func exitOf(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return cli.ChildExit(exitSignalled + int(status.Signal()))
	}
	return cli.ChildExit(exit.ExitCode())
}

// savings gives the provider's figures apart from the estimate: fewer tokens do not always mean a smaller bill.
func savings(t sessions.Totals, dryRun bool) string {
	if t.Requests == 0 {
		return "the gateway read no prompt."
	}
	removed := "were removed"
	if dryRun {
		removed = "would have been removed (dry run)"
	}
	line := fmt.Sprintf("requests: %s, compactions: %s; about %s of %s prompt tokens %s.", notes.Count(t.Requests),
		notes.Count(t.Compactions), notes.Count(max(0, t.Original-t.Forwarded)), notes.Count(t.Original), removed)
	if usage := t.Reported; usage.Prompt > 0 {
		line += fmt.Sprintf(" The provider reported %s, of which %s were cache reads and %s cache writes.",
			notes.Count(usage.Prompt), notes.Count(usage.CacheRead), notes.Count(usage.CacheWrite))
	}
	if s := t.Summaries; s.Written+s.Failed > 0 {
		line += fmt.Sprintf(
			" Summaries: %s written and %s failed, for %s more input tokens (%s cache reads) and %s of output.",
			notes.Count(s.Written),
			notes.Count(s.Failed),
			notes.Count(s.Input.Prompt),
			notes.Count(s.Input.CacheRead),
			notes.Count(s.Output),
		)
	}
	if t.Searches > 0 {
		line += fmt.Sprintf(" Searches answered: %s.", notes.Count(t.Searches))
	}
	return line
}
