package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/browser"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/daemon"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
)

type (
	statusCommand struct{}
	stopCommand   struct{}
	openCommand   struct {
		Print bool `env:"-" help:"Only print the page's address."`
	}
)

// Run exits with 1 if no gateway is running.
func (*statusCommand) Run(ctx context.Context, streams cli.Streams, folder daemon.Folder) error {
	state, isRunning := folder.Running()
	if !isRunning {
		return errors.New("no gateway is running; gateway run starts one")
	}
	var now status
	if err := state.Call(ctx, "status", nil, &now); err != nil {
		return err
	}
	_, err := fmt.Fprintf(streams.Out, "running at %s: process %d, version %s\nsessions: %d; %s\nfiles and log: %s\n",
		now.URL, now.PID, now.Version, now.Sessions, savings(now.Totals, false), folder)
	if now.Problem != "" {
		return errors.New(now.Problem)
	}
	return err
}

// Run ends the gateway, and with it the requests of any agent that still uses it.
func (*stopCommand) Run(ctx context.Context, streams cli.Streams, folder daemon.Folder) error {
	wasRunning, err := folder.Stop(ctx)
	switch {
	case err != nil:
	case wasRunning:
		streams.Say("The gateway has stopped.")
	default:
		streams.Say("No gateway was running.")
	}
	return err
}

// Run shows the page in a browser.
func (c *openCommand) Run(ctx context.Context, streams cli.Streams, folder daemon.Folder) error {
	state, err := folder.Ensure(ctx, sharedArgument)
	if err != nil {
		return err
	}
	address := "http://" + state.Address + pagePath(state)
	if _, err := fmt.Fprintln(streams.Out, address); err != nil || c.Print {
		return err
	}
	// The address is a secret, and other users can read a browser's command line.
	forward := folder.Path("open.html")
	page := `<meta http-equiv="refresh" content="0;url=` + address + `">`
	if err := os.WriteFile(forward, []byte(page), 0o600); err != nil {
		return err
	}
	if browser.OpenFile(forward) != nil {
		streams.Say("No browser could be started, so open that address yourself.")
	}
	return nil
}

type purgeCommand struct {
	Session *string       `env:"-" placeholder:"ID" help:"Only this session: a session_id, or what the page or the log calls it."`
	Yes     bool          `env:"-" help:"Do not ask."`
	Tenant  string        `env:"-" group:"NATS" help:"Delete this tenant's jobs, results, archive and prefixes on the server at --nats, in place of what is on this machine."`
	NATS    cli.NATSFlags `embed:"" group:"NATS"`
}

// Run deletes stored text.
func (c *purgeCommand) Run(ctx context.Context, streams cli.Streams) error {
	what := "all that gateways have stored on this machine, and stop the gateway"
	switch {
	case c.Tenant != "" && (c.NATS.URL == "" || events.CheckName("tenant", c.Tenant) != nil):
		return cli.Usagef("--tenant takes a tenant's name, and needs --nats")
	case c.Tenant == "" && c.NATS.URL != "":
		return cli.Usagef("with --nats or NATS_URL, name a --tenant; for what is on this machine, pass --nats=''")
	case c.Session != nil && *c.Session == "":
		// An unset shell variable must not turn one session into all of them.
		return cli.Usagef("--session is empty; give a session's id, or leave the flag out to delete everything")
	case c.Session != nil:
		what = fmt.Sprintf("all that is stored of the session %q", *c.Session)
	case c.Tenant != "":
		what = "all that is stored for the tenant " + c.Tenant
	}
	if !c.Yes {
		streams.Say("Delete %s? [y/N]", what)
		answer, _ := bufio.NewReader(streams.In).ReadString('\n') // no answer means no
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return cli.Usagef("nothing was deleted; answer y, or pass --yes")
		}
	}
	if c.Tenant == "" && c.Session == nil {
		return purgeMachine(ctx, streams)
	}
	deleted, err := c.erase(ctx, streams)
	switch {
	case err != nil:
		return err
	case deleted == 0:
		const advice = "a session may be found by the conversation in the gateway's log"
		return errors.New("nothing is stored under that name; " + advice)
	}
	streams.Say("Deleted %d stored items.", deleted)
	return nil
}

func (c *purgeCommand) erase(ctx context.Context, streams cli.Streams) (deleted int, err error) {
	session := ""
	if c.Session != nil {
		session = *c.Session
	}
	if c.Tenant != "" {
		nc, err := c.NATS.Connect("compactd-purge", slog.New(slog.NewTextHandler(streams.Err, nil)))
		if err != nil {
			return 0, err
		}
		defer nc.Close()
		return queue.Erase(ctx, nc, c.Tenant, session)
	}
	folder, err := sharedFolder()
	if err != nil {
		return 0, err
	}
	state, err := folder.Ensure(ctx, sharedArgument)
	if err != nil {
		return 0, err
	}
	err = state.Call(ctx, "purge", session, &deleted)
	return deleted, err
}

// purgeMachine also removes the default stores of gateways that ran by themselves.
func purgeMachine(ctx context.Context, streams cli.Streams) error {
	folder, err := sharedFolder()
	if err != nil {
		return err
	}
	if _, err := folder.Stop(ctx); err != nil {
		return err
	}
	cache := filepath.Dir(string(folder))
	stores, err := fs.Glob(os.DirFS(cache), "gateway*")
	for _, store := range append(stores, "shared/store") {
		config := embedded.Config{Store: filepath.Join(cache, store), StoreWait: 3 * time.Second}
		err = errors.Join(err, embedded.Erase(ctx, config))
	}
	// A run's settings may hold a key or a proxy's password, and the log names sessions.
	for _, pattern := range []string{"run-*.json", "claude-*.json", "log*"} {
		files, _ := fs.Glob(os.DirFS(string(folder)), pattern) // the patterns are valid
		for _, file := range files {
			err = errors.Join(err, os.Remove(folder.Path(file)))
		}
	}
	if err == nil {
		streams.Say("All that gateways stored on this machine has been deleted.")
	}
	return err
}
