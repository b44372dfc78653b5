package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/daemon"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/gateway"
	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
	"github.com/compactd/compactd/internal/gateway/viewer"
	"github.com/compactd/compactd/internal/local"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/worker"
)

// All of a user's runs share one process. Each distinct set of settings is a
// gateway of its own in it, under a path that follows from those settings.

// settings are all that one run asks of the shared gateway.
type settings struct {
	Flags gatewayFlags
	// Upstreams goes by each provider's flag.
	Upstreams map[string]string
	Network   *gateway.Network
}

// status is the shared gateway's answer to the commands status, begin and end.
type status struct {
	PID      int
	Version  string
	URL      string
	Sessions int
	Totals   sessions.Totals
	Problem  string
	Runs     runs
}

// runs counts those that have had the same settings.
type runs struct{ Begun, Ended int }

func sharedFolder() (daemon.Folder, error) {
	path, err := cli.DefaultStore("shared")
	if err != nil {
		return "", err
	}
	return daemon.Open(path)
}

// ProvideFolder is called by the parser, for each command whose Run takes the folder.
func (*commands) ProvideFolder() (daemon.Folder, error) { return sharedFolder() }

type sharedCommand struct {
	Idle time.Duration `default:"72h" help:"How long it runs on with no request."`
}

// shared is the running process.
type shared struct {
	folder daemon.Folder
	state  daemon.State
	log    *slog.Logger
	fleet  *local.Supervised
	viewer *viewer.Viewer
	// ending delivers how long open requests may finish.
	ending chan time.Duration
	idle   *time.Timer

	mu       sync.Mutex
	gateways map[string]*gateway.Gateway
	runs     map[string]runs
}

// longestStream is how long open requests may finish, unless the gateway is told to stop.
const longestStream = time.Hour

// Run serves until it is stopped, replaced or idle.
func (c *sharedCommand) Run(ctx context.Context, streams cli.Streams, folder daemon.Folder) error {
	// The address comes first, so that connections wait there while the store opens.
	listener, state, err := folder.Claim(ctx)
	if err != nil {
		return err
	}
	s := &shared{
		folder: folder, state: state, log: slog.New(slog.NewTextHandler(streams.Err, nil)), viewer: viewer.New(),
		ending: make(chan time.Duration, 1), gateways: map[string]*gateway.Gateway{}, runs: map[string]runs{},
	}
	cli.TuneGC(256 << 20)
	// Only prefixes go to the disk. Jobs and results are of no use to a later process.
	s.fleet, err = local.Supervise(ctx,
		embedded.Config{Store: s.folder.Path("store"), StoreWait: 20 * time.Second, Log: s.log},
		worker.Config{Log: s.log, Drain: workerDrain, Streams: queue.Settings{InMemory: true, ResultTTL: time.Hour}})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	s.idle = time.AfterFunc(c.Idle, func() { s.end(longestStream) })
	server := newServer(s.routes(c.Idle), s.log)
	go func() { _ = server.Serve(listener) }() // it ends when the listener is closed
	s.log.Info("gateway ready", "address", state.Address, "version", cli.Version())

	drain := time.Second
	select {
	case drain = <-s.ending:
	case <-s.folder.Removed(ctx):
	case <-ctx.Done():
	}
	// Streams need no store, so the next process gets it at once.
	err = s.fleet.Close()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drain)
	defer cancel()
	s.log.Info("gateway stopping", "open_requests", server.Shutdown(draining))
	return err
}

func (s *shared) end(drain time.Duration) {
	select {
	case s.ending <- drain:
	default:
	}
}

func pagePath(state daemon.State) string { return "/" + state.Sign("page") + "/" }

func (s *shared) routes(idle time.Duration) http.Handler {
	mux := http.NewServeMux()
	command := func(name string, run func(*http.Request) (any, error)) {
		mux.HandleFunc("POST "+s.state.ControlPath()+name, func(w http.ResponseWriter, r *http.Request) {
			answer, err := run(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			_ = json.NewEncoder(w).Encode(answer) // it fails only if the caller has left
		})
	}
	command(daemon.Retire, func(*http.Request) (any, error) { s.end(longestStream); return nil, nil })
	command(daemon.Stop, func(*http.Request) (any, error) { s.end(time.Second); return nil, nil })
	command("status", func(*http.Request) (any, error) { return s.status(s.all()...), nil })
	command("begin", func(r *http.Request) (any, error) { return s.register(r, runs{Begun: 1}) })
	command("end", func(r *http.Request) (any, error) { return s.register(r, runs{Ended: 1}) })
	command("purge", s.purge)
	mux.Handle("/mcp", gateway.NewMCP()) // it only echoes, so its address need not be a secret
	mux.HandleFunc("GET "+pagePath(s.state)+"{$}", func(w http.ResponseWriter, r *http.Request) {
		var trackers []*sessions.Tracker
		for _, g := range s.all() {
			trackers = append(trackers, g.Sessions)
		}
		s.viewer.Serve(w, r, "", trackers...)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// An agent's paths must reach the gateway as they are, and the mux would clean them.
		rest, isAgents := strings.CutPrefix(r.URL.Path, "/r/")
		if !isAgents {
			mux.ServeHTTP(w, r)
			return
		}
		id, _, _ := strings.Cut(rest, "/")
		g, err := s.gatewayOf(id)
		if err != nil {
			http.Error(w, "this base URL is not known; start the agent with gateway run", http.StatusNotFound)
			return
		}
		s.idle.Reset(idle)
		http.StripPrefix("/r/"+id, g).ServeHTTP(w, r)
	})
}

// register keeps a run's settings in a file, so that its base URL outlasts this process.
func (s *shared) register(r *http.Request, more runs) (any, error) {
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	id := s.state.Sign(string(data))
	if err := os.WriteFile(s.folder.Path("run-"+id+".json"), data, 0o600); err != nil {
		return nil, err
	}
	g, err := s.gatewayOf(id)
	if err != nil {
		return nil, err
	}
	answer := s.status(g)
	answer.URL += "/r/" + id
	s.mu.Lock()
	defer s.mu.Unlock()
	answer.Runs = runs{s.runs[id].Begun + more.Begun, s.runs[id].Ended + more.Ended}
	s.runs[id] = answer.Runs
	return answer, nil
}

var runID = regexp.MustCompile(`^[0-9a-f]{32}$`)

func (s *shared) gatewayOf(id string) (*gateway.Gateway, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.gateways[id]; g != nil {
		return g, nil
	}
	if !runID.MatchString(id) {
		return nil, fs.ErrNotExist
	}
	var asked settings
	data, err := os.ReadFile(s.folder.Path("run-" + id + ".json"))
	if err == nil {
		err = json.Unmarshal(data, &asked)
	}
	if err != nil {
		return nil, err
	}
	config, err := asked.Flags.config()
	if err != nil {
		return nil, err
	}
	if config.Upstreams, err = provider.UpstreamsByFlag(asked.Upstreams); err != nil {
		return nil, err
	}
	config.Network = asked.Network
	config.Log = s.log
	config.Viewer = s.viewer
	g, err := gateway.New(s.fleet.Conn, config)
	if err == nil {
		s.gateways[id] = g
	}
	return g, err
}

func (s *shared) all() []*gateway.Gateway {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.gateways))
}

func (s *shared) status(gateways ...*gateway.Gateway) status {
	answer := status{PID: s.state.PID, Version: cli.Version(), URL: "http://" + s.state.Address}
	for _, g := range gateways {
		answer.Totals = answer.Totals.Plus(g.Sessions.Totals(), 1)
		answer.Sessions += len(g.Sessions.Recent(math.MaxInt))
	}
	if err := s.fleet.Err(); err != nil {
		answer.Problem = err.Error()
	}
	return answer
}

// purge deletes one session, by its id or by the agent's name for it, and answers with the number of messages.
func (s *shared) purge(r *http.Request) (any, error) {
	var name string
	if err := json.NewDecoder(r.Body).Decode(&name); err != nil {
		return nil, err
	}
	// A session that was never cut is only in memory. One whose results have expired is known there by its name.
	names := []string{name}
	for _, g := range s.all() {
		names = append(names, g.Forget(name)...)
	}
	deleted := len(names) - 1
	for _, name := range names {
		n, err := queue.Erase(r.Context(), s.fleet.Conn, "*", name)
		if deleted += n; err != nil {
			return nil, err
		}
	}
	return deleted, nil
}
