package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/compactd/compactd/internal/gateway"
	"github.com/compactd/compactd/internal/gateway/policy"
	"github.com/compactd/compactd/internal/saved"
)

// watched is a setting in one or more files, which is loaded again when they change.
type watched struct {
	flag  string
	paths []string
	load  func() error
}

// watch polls, since an editor or Kubernetes replaces a file where a watch on it would not notice.
// SIGHUP loads it at once.
func (w watched) watch(ctx context.Context, log *slog.Logger, hangups <-chan os.Signal) {
	var loaded, seen []string
	for {
		isAsked := false
		select {
		case <-ctx.Done():
			return
		case <-hangups:
			isAsked = true
		case <-time.After(time.Second):
		}
		now := w.contents()
		// A file that still changes may be half written.
		isSettled := slices.Equal(now, seen)
		seen = now
		if !isAsked && (!isSettled || slices.Equal(now, loaded)) {
			continue
		}
		loaded = now
		if err := w.load(); err != nil {
			log.Error("a file has a mistake", "flag", w.flag, "error", err)
		} else {
			log.Info("file loaded", "flag", w.flag)
		}
	}
}

func (w watched) contents() (texts []string) {
	for _, path := range w.paths {
		data, _ := os.ReadFile(path) // loading says what is wrong
		texts = append(texts, string(data))
	}
	return texts
}

// hangups also keeps SIGHUP from ending the process.
func hangups() <-chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	return signals
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = saved.ToUTF8(data)
	}
	return string(data), err
}

func (c *serveCommand) readPolicy() (*policy.Policy, error) {
	text, err := readText(c.Rules)
	if err != nil {
		return nil, err
	}
	parsed, err := policy.Parse(text)
	if err != nil {
		return nil, err
	}
	for i, rule := range parsed.Rules {
		if rule.Summarizer == gateway.SummarizerFleet && !c.Gateway.mayHaveFleetModel() {
			return nil, fmt.Errorf("rule %d: summarizer %w", i+1, errNoFleetModel)
		}
	}
	return parsed, nil
}

// certificate is one that can be renewed while connections are open.
type certificate struct {
	file, keyFile string
	current       atomic.Pointer[tls.Certificate]
}

func (c *certificate) load() error {
	pair, err := tls.LoadX509KeyPair(c.file, c.keyFile)
	if err == nil {
		c.current.Store(&pair)
	}
	return err
}

func (c *certificate) config() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
	}
}
