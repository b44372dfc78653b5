// Package embedded runs a real NATS server, with JetStream, inside the process.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Config configures the server. The zero value opens no port and keeps nothing.
type Config struct {
	// Listen is HOST:PORT; port 0 takes a free one.
	Listen string
	// Store is the folder that keeps the streams across restarts.
	Store string
	// StoreWait is how long to wait for another process to let go of the store.
	StoreWait time.Duration
	// Log receives the server's errors. If it is nil, they are dropped.
	Log *slog.Logger
}

// Server is a running server.
type Server struct {
	server  *server.Server
	release func() error
	log     *serverLog
}

// Start returns once the server takes connections.
func Start(ctx context.Context, config Config) (*Server, error) {
	options := &server.Options{JetStream: true, NoSigs: true, DontListen: config.Listen == ""}
	if config.Listen != "" {
		var err error
		options.Host, options.Port, err = splitAddress(config.Listen)
		if err != nil {
			return nil, err
		}
	}
	store, release, err := openStore(ctx, config)
	if err != nil {
		return nil, err
	}
	options.StoreDir = store
	s := &Server{release: release, log: newServerLog(config.Log)}
	s.server, err = server.NewServer(options)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	if err := s.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the embedded NATS server: %w", err), s.Close())
	}
	return s, nil
}

// Erase removes all that a store holds. It fails if a server has it open.
func Erase(ctx context.Context, config Config) error {
	store, release, err := openStore(ctx, config)
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(store, "jetstream")), release())
}

// ForgetConsumers removes the consumers' files from a store that no server has open. They hold only
// which jobs have been delivered: workers make them again, and the streams keep every job.
func ForgetConsumers(ctx context.Context, config Config) error {
	store, release, err := openStore(ctx, config)
	if err != nil {
		return err
	}
	folders, err := fs.Glob(os.DirFS(store), "jetstream/*/streams/*/obs")
	for _, folder := range folders {
		err = errors.Join(err, os.RemoveAll(filepath.Join(store, folder)))
	}
	return errors.Join(err, release())
}

func (s *Server) start() error {
	s.server.SetLogger(s.log, false, false)
	s.server.Start() // it returns once the server has started, or has logged why it cannot
	if len(s.Failed()) > 0 {
		return <-s.Failed()
	}
	if !s.server.ReadyForConnections(time.Minute) {
		return errors.New("it was not ready after a minute")
	}
	return nil
}

func splitAddress(address string) (string, int, error) {
	host, portText, _ := net.SplitHostPort(address) // a bad address has no port either
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("cannot listen on %q: write it as HOST:PORT, such as 127.0.0.1:4222", address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	if port == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, int(port), nil
}

// ErrStoreInUse means that another server has the store.
var ErrStoreInUse = errors.New("in use by another process")

// openStore locks the store, since two servers on one folder would corrupt it.
func openStore(ctx context.Context, config Config) (dir string, release func() error, err error) {
	if config.Store == "" {
		dir, err = os.MkdirTemp("", "compactd-")
		return dir, func() error { return os.RemoveAll(dir) }, err
	}
	if err := os.MkdirAll(config.Store, 0o700); err != nil {
		return "", nil, fmt.Errorf("create the store: %w", err)
	}
	lock := flock.New(filepath.Join(config.Store, "lock"))
	ctx, cancel := context.WithTimeout(ctx, max(config.StoreWait, 100*time.Millisecond))
	defer cancel()
	_, err = lock.TryLockContext(ctx, 25*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return "", nil, fmt.Errorf("the store %s is %w; stop that, connect to it with --nats, or use another store",
			config.Store, ErrStoreInUse)
	}
	if err != nil {
		return "", nil, fmt.Errorf("lock the store: %w", err)
	}
	return config.Store, lock.Unlock, nil
}

// Failed delivers, once, an error after which the server cannot go on, such as a full disk.
func (s *Server) Failed() <-chan error { return s.log.failed }

// URL is where other processes connect, if the server listens.
func (s *Server) URL() string { return s.server.ClientURL() }

// Connect returns a connection that uses no socket.
func (s *Server) Connect() (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(s.server), nats.NoReconnect(), nats.Timeout(10*time.Second))
}

// InProcessConn implements [nats.InProcessConnProvider].
func (s *Server) InProcessConn() (net.Conn, error) { return s.server.InProcessConn() }

// Close stops the server and lets go of its store.
func (s *Server) Close() error {
	s.server.Shutdown()
	s.server.WaitForShutdown()
	return s.release()
}
