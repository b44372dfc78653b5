package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/daemon"
	"github.com/compactd/compactd/internal/gateway"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/store"
	"github.com/compactd/compactd/internal/launch"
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
	agent, err := launch.Find(c.Agent, config.Upstreams)
	if err != nil {
		return err
	}
	if agent.Obstacle != "" {
		streams.Say("compactd: the agent's requests may NOT be compacted: %s.", agent.Obstacle)
	}
	// The gateway must outlive an interrupt, which an agent may take to mean "stop this step".
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	join := c.joinShared
	if c.needsOwnGateway() {
		join = c.startOwn
	}
	config.Network = gateway.NetworkOf(agent.Getenv)
	g, err := join(ctx, config, streams)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.leave()) }()
	if config.DryRun {
		g.mcp = ""
	}
	child, err := agent.Command(g.url, g.mcp, g.folder)
	if err != nil {
		return err
	}
	err = runAgent(child, streams)
	streams.Say("compactd: %s%s", g.closingLine(), c.resumeAdvice(agent))
	return err
}

// joined is a gateway as one run sees it.
type joined struct {
	url, mcp, folder string
	// closingLine says what has been saved since the run began.
	closingLine func() string
	leave       func() error
}

// needsOwnGateway reports whether a setting is one of a whole process or of its store, which runs cannot share.
func (c *runCommand) needsOwnGateway() bool {
	f := &c.Gateway
	traces := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
	shapesStore := f.Policy.Archive || f.PrefixTTL != store.DefaultTTL ||
		int64(f.PrefixStorageMiB)<<20 != store.DefaultMaxBytes
	return shapesStore || cmp.Or(f.NATS.URL, f.Store, f.LLM.Model, f.Log.Level, c.HTTP, traces) != ""
}

func (c *runCommand) startOwn(ctx context.Context, config gateway.Config, streams cli.Streams) (joined, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return joined{}, err
	}
	// The agent owns the terminal, so only errors are logged.
	s := &service{log: c.Gateway.Log.Logger(streams.Err, slog.LevelError)}
	stop := func() error { return s.stop(time.Second) }
	folder, err := os.MkdirTemp("", "compactd-run-")
	if err == nil {
		s.onStop(func() error { return os.RemoveAll(folder) })
		err = s.start(ctx, &c.Gateway, config, daemon.ForUserOnly(listener), c.HTTP)
	}
	if err != nil {
		return joined{}, errors.Join(err, listener.Close(), stop())
	}
	if s.page != "" {
		streams.Say("compactd: sessions are shown at %s", s.page)
	}
	address := "http://" + listener.Addr().String()
	closingLine := func() string { return savings(s.gateway.Sessions.Totals(), config.DryRun) }
	return joined{address, address + "/mcp", folder, closingLine, stop}, nil
}

func (c *runCommand) joinShared(ctx context.Context, config gateway.Config, _ cli.Streams) (joined, error) {
	folder, err := sharedFolder()
	if err != nil {
		return joined{}, err
	}
	asked := settings{Flags: c.Gateway, Upstreams: config.Upstreams.ByFlag(), Network: config.Network}
	asked.Flags.NATS = cli.NATSFlags{} // they are not used, and may hold a password
	var before status
	state, err := folder.Ensure(ctx, sharedArgument)
	if err == nil {
		err = state.Call(ctx, "begin", asked, &before)
	}
	if err != nil {
		return joined{}, err
	}
	go revive(ctx, folder)
	closingLine := func() string {
		var after status
		if state, isRunning := folder.Running(); !isRunning || state.Call(ctx, "end", asked, &after) != nil {
			return "the gateway has been stopped."
		}
		return closingLineOf(before, after, config.DryRun)
	}
	mcp := "http://" + state.Address + "/mcp"
	return joined{before.URL, mcp, string(folder), closingLine, func() error { return nil }}, nil
}

// closingLineOf says what its figures cover. Runs with the same settings have one base URL, and cannot be told apart.
func closingLineOf(before, after status, dryRun bool) string {
	if after.PID != before.PID {
		return savings(after.Totals, dryRun) + " That counts all runs with these settings since the gateway restarted."
	}
	line := savings(after.Totals.Plus(before.Totals, -1), dryRun)
	if othersBegun := after.Runs.Begun - 1; othersBegun > before.Runs.Ended && after.Totals != before.Totals {
		line += " That includes other runs that were open meanwhile."
	}
	return line
}

// revive starts the gateway again if it crashes or goes idle while the agent is still open.
func revive(ctx context.Context, folder daemon.Folder) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
		if folder.HasDied() {
			_, _ = folder.Ensure(ctx, sharedArgument) // its log has the cause, and the screen is the agent's
		}
	}
}

// resumeAdvice repeats the run's own flags. Without the gateway, the agent would send its whole history.
func (c *runCommand) resumeAdvice(agent *launch.Agent) string {
	if agent.Resume() == nil || agent.Obstacle != "" {
		return ""
	}
	flags := ""
	if own := os.Args[1:max(1, len(os.Args)-len(c.Agent))]; len(own) > len([]string{"run", "--"}) {
		flags = " [the same flags]"
	}
	return fmt.Sprintf(" Resume with: gateway run%s -- %s", flags, strings.Join(agent.Resume(), " "))
}

// The exit codes of a shell for a command that it cannot find, and for one that a signal ended.
const exitNotFound, exitSignalled = 127, 128

func runAgent(child *exec.Cmd, streams cli.Streams) error {
	child.Stdin = streams.In
	child.Stdout = streams.Out
	child.Stderr = streams.Err
	// The gateway must outlive the agent, which may take Ctrl-C to mean "stop this step".
	signals := make(chan os.Signal, 4)
	defer close(signals)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup, catching hangups would keep the agent from inheriting that they are ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	if err := child.Start(); err != nil {
		return err
	}
	go func() {
		for received := range signals {
			// The terminal has sent its interrupt to the agent too, and two in a row would make many agents quit.
			if received != os.Interrupt {
				_ = child.Process.Signal(received) // it may have just ended
			}
		}
	}()
	return exitOf(child.Wait())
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
	n := notes.Count
	line := fmt.Sprintf("requests: %s, compactions: %s; about %s of %s prompt tokens %s.",
		n(t.Requests), n(t.Compactions), n(max(0, t.Original-t.Forwarded)), n(t.Original), removed)
	if usage := t.Reported; usage.Prompt > 0 {
		line += fmt.Sprintf(" The provider reported %s, of which %s were cache reads and %s cache writes.",
			n(usage.Prompt), n(usage.CacheRead), n(usage.CacheWrite))
	}
	if s := t.Summaries; s.Written+s.Failed > 0 {
		const text = " Summaries: %s written and %s failed, for %s more input tokens (%s cache reads) and %s of output."
		line += fmt.Sprintf(text, n(s.Written), n(s.Failed), n(s.Input.Prompt), n(s.Input.CacheRead), n(s.Output))
	}
	if net := t.Net(); net != "" && !dryRun {
		line += " " + net
	}
	if t.Searches > 0 {
		line += fmt.Sprintf(" Searches answered: %s.", n(t.Searches))
	}
	return line
}
