// Package monitor serves a worker's or a gateway's /healthz, /readyz and /metrics.
package monitor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	exporter "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/compactd/compactd/internal/metrics"
	"github.com/compactd/compactd/internal/tracing"
)

// Server is a running endpoint.
type Server struct {
	Recorder *metrics.Recorder
	// Meter and Routes let a command add metrics and pages of its own.
	Meter  metric.Meter
	Routes *http.ServeMux
	http   *http.Server
	ready  atomic.Pointer[func() error]
}

// Listen takes a free port if the address is the default and another process on this machine has that.
func Listen(address, standard string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil && address == standard {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	return listener, nil
}

// Serve answers on the listener until it is closed. It is not ready until [Server.ReadyWhen] says so.
func Serve(ctx context.Context, listener net.Listener) (*Server, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	reader, err := exporter.New(exporter.WithRegisterer(registry), exporter.WithoutScopeInfo(),
		exporter.WithoutTargetInfo())
	if err != nil {
		return nil, err
	}
	s := &Server{}
	s.ReadyWhen(func() error { return errors.New("starting, or waiting for NATS") })
	s.Meter = sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)).Meter(tracing.Scope)
	s.Recorder, err = metrics.New(ctx, s.Meter)
	if err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	s.Routes = mux
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := (*s.ready.Load())(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = s.http.Serve(listener) }() // if it ends early, the probes say so
	return s, nil
}

// ReadyWhen sets what /readyz asks. Its error is the answer's text.
func (s *Server) ReadyWhen(ready func() error) { s.ready.Store(&ready) }

// Close stops serving.
func (s *Server) Close() error { return s.http.Close() }

// Probe asks the process at an address whether it is ready, for images that have no curl.
func Probe(ctx context.Context, address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	url := fmt.Sprintf("http://%s/readyz", net.JoinHostPort(host, port))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(io.LimitReader(response.Body, 1<<10)) // it only adds to the message
		return fmt.Errorf("the process is not ready: %s", bytes.TrimSpace(cause))
	}
	return nil
}
