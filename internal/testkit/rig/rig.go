// Package rig runs a real NATS server, workers and clients for a test, on loopback.
package rig

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/worker"
)

// Server starts a server with default limits and returns its URL.
func Server(t testing.TB) string {
	t.Helper()
	server, err := embedded.Start(t.Context(), embedded.Config{Listen: "127.0.0.1:0"})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, server.Close()) })
	return server.URL()
}

// Connect returns a connection that closes with the test.
func Connect(t testing.TB, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	options = append(options, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond),
		nats.Timeout(10*time.Second))
	nc, err := nats.Connect(url, options...)
	testkit.Must(t, err)
	t.Cleanup(nc.Close)
	return nc
}

// Worker runs a worker until stop is called or the test ends.
func Worker(t testing.TB, url string, config worker.Config) (stop func()) {
	t.Helper()
	nc := Connect(t, url)
	w, err := worker.New(t.Context(), nc, config)
	testkit.Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- w.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		testkit.Must(t, <-stopped)
		nc.Close()
	})
	t.Cleanup(stop)
	return stop
}

// Client returns a client on a connection of its own.
func Client(t testing.TB, url string, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.New(Connect(t, url), options...)
	testkit.Must(t, err)
	return c
}

// Summarizer returns the real summarizer, aimed at a stand-in, with short pauses.
func Summarizer(t testing.TB, standIn *testkit.LLM, config llm.Config) *llm.Client {
	t.Helper()
	config.BaseURL = standIn.URL
	config.Model = "stand-in"
	config.Backoff = time.Millisecond
	summarizer, err := llm.New(config)
	testkit.Must(t, err)
	t.Cleanup(summarizer.Close)
	return summarizer
}

// Context ends with the test, or after two minutes so that a hang names its test.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// Eventually waits for a condition that nothing signals.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for ctx := Context(t); !holds(); {
		select {
		case <-ctx.Done():
			t.Fatalf("never happened: %s", what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
