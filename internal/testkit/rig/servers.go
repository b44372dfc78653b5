package rig

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/compactd/compactd/internal/testkit"
)

// Configured starts a server from a configuration file, on loopback and with a store of its own.
func Configured(t testing.TB, path string) *server.Server {
	t.Helper()
	options, err := server.ProcessConfigFile(path)
	testkit.Must(t, err)
	options.Host = "127.0.0.1"
	options.Port = server.RANDOM_PORT
	options.JetStream = true
	options.StoreDir = t.TempDir()
	if options.HTTPPort != 0 {
		options.HTTPHost, options.HTTPPort = "127.0.0.1", server.RANDOM_PORT
	}
	s := run(t, options)
	t.Cleanup(func() { stop(s) })
	return s
}

// Tenants starts a server from the lines of an accounts file that pass the filter. It returns each user's URL.
func Tenants(t testing.TB, accounts string, keep func(line string) bool) (loginAs func(user string) string) {
	t.Helper()
	for variable, user := range map[string]string{"WORKER": "compactd", "ACME": "acme", "GLOBEX": "globex"} {
		t.Setenv(variable+"_PASSWORD", "pw-"+user)
	}
	text, err := os.ReadFile(accounts)
	testkit.Must(t, err)
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool {
		return !keep(line)
	})
	path := filepath.Join(t.TempDir(), "nats.conf")
	testkit.Must(t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600))
	address := Configured(t, path).Addr()
	return func(user string) string { return fmt.Sprintf("nats://%s:pw-%s@%s", user, user, address) }
}

func run(t testing.TB, options *server.Options) *server.Server {
	t.Helper()
	options.NoSigs, options.NoLog = true, true
	s, err := server.NewServer(options)
	testkit.Must(t, err)
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	return s
}

func stop(s *server.Server) {
	s.Shutdown()
	s.WaitForShutdown()
}

// Cluster is three JetStream servers.
type Cluster struct {
	// URL lists all three.
	URL     string
	options []*server.Options
	nodes   []*server.Server
}

// NewCluster starts a cluster and waits for its first election.
func NewCluster(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{}
	var urls, routes []string
	for i := range 3 {
		options := &server.Options{
			ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: FreePort(t),
			JetStream: true, StoreDir: t.TempDir(),
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: FreePort(t)},
		}
		c.options = append(c.options, options)
		urls = append(urls, fmt.Sprint("nats://127.0.0.1:", options.Port))
		routes = append(routes, fmt.Sprint("nats://127.0.0.1:", options.Cluster.Port))
	}
	for _, options := range c.options {
		options.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		c.nodes = append(c.nodes, run(t, options.Clone()))
	}
	t.Cleanup(func() {
		for _, node := range c.nodes {
			stop(node)
		}
	})
	Eventually(t, "a leader", func() bool { return slices.ContainsFunc(c.nodes, (*server.Server).JetStreamIsLeader) })
	c.URL = strings.Join(urls, ",")
	return c
}

// RestartLeader stops and starts the server that leads a stream.
func (c *Cluster) RestartLeader(t testing.TB, stream string) {
	t.Helper()
	var at int
	Eventually(t, "a leader of "+stream, func() bool {
		at = slices.IndexFunc(c.nodes, func(s *server.Server) bool {
			return s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream)
		})
		return at >= 0
	})
	stop(c.nodes[at])
	c.nodes[at] = run(t, c.options[at].Clone())
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	testkit.Must(t, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}
