package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway"
	"github.com/compactd/compactd/internal/monitor"
	"github.com/compactd/compactd/internal/tracing"
	"github.com/compactd/compactd/internal/tracing/export"
	"github.com/compactd/compactd/internal/worker"
)

const defaultHTTP = "127.0.0.1:9465"

// service is a running gateway with all that it needs. Stop it even if it failed to start.
type service struct {
	log     *slog.Logger
	gateway *gateway.Gateway
	health  *monitor.Server
	// page is the address of the page of sessions, if there is one.
	page   string
	server *http.Server
	// failed delivers the error that ends serving.
	failed chan error
	// whyDown says what is wrong with the server inside this process, if there is one.
	whyDown func() error
	closers []func() error
}

func (s *service) onStop(closer func() error) { s.closers = append(s.closers, closer) }

// start serves agents on the listener. With no monitoring address, it opens no other port.
func (s *service) start(
	ctx context.Context, f *gatewayFlags, config gateway.Config, listener net.Listener, monitoring string,
) error {
	cli.TuneGC(config.MaxInflightBytes)
	traces, flush, err := export.Start(ctx, "compactd-gateway", cli.Version(), s.log)
	if err != nil {
		return cli.WithCode(cli.ExitUsage, err)
	}
	s.onStop(func() error { flush(); return nil })
	config.Log = s.log
	config.Traces = traces
	local := worker.Config{Log: s.log, Tracer: traces.Tracer(tracing.Scope)}
	if monitoring != "" {
		observers, err := monitor.Listen(monitoring, defaultHTTP)
		if err != nil {
			return err
		}
		if s.health, err = monitor.Serve(ctx, observers); err != nil {
			return err
		}
		s.onStop(s.health.Close)
		s.page = "http://" + observers.Addr().String() + "/"
		config.Meter = s.health.Meter
		local.Metrics = s.health.Recorder
	}

	nc, err := s.connect(ctx, f, local)
	if err != nil {
		return err
	}
	if s.gateway, err = gateway.New(nc, config); err != nil {
		return err
	}
	s.onStop(func() error { s.gateway.Close(); return nil })
	if s.health != nil {
		page := s.gateway.Sessions.Page(config.DryRun)
		s.health.Routes.Handle("GET /{$}", guardPage(monitoring, config.Access, page))
		// It can answer without the broker. If it said otherwise, one outage would take every replica out of service.
		// A failure of its own server is another matter, which no other replica shares.
		s.health.ReadyWhen(func() error {
			if s.whyDown != nil && s.whyDown() != nil {
				return s.whyDown()
			}
			return context.Cause(ctx)
		})
	}

	s.server = newServer(s.gateway, s.log)
	s.failed = make(chan error, 1)
	go func() { s.failed <- s.server.Serve(listener) }()
	return nil
}

func newServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       10 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}

// guardPage keeps the page of sessions from a web page that has pointed its own host name at this address.
// It lists every tenant's, so a gateway that asks for tokens shows it only on its own machine.
func guardPage(address string, access gateway.Access, page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(advice string) { http.Error(w, "open this page "+advice, http.StatusForbidden) }
		switch {
		case access.Tokens != nil && !gateway.IsLoopback(r.RemoteAddr):
			refuse("on the gateway's own machine, or through kubectl port-forward")
		case gateway.IsLoopback(address) && !gateway.IsLoopback(r.Host):
			refuse("at localhost or a loopback address")
		case !gateway.IsOwnName(r.Host, access.Hosts):
			refuse("by its address, or pass its name as --allow-hosts")
		default:
			page.ServeHTTP(w, r)
		}
	})
}

// stop lets open requests finish for up to the drain time.
func (s *service) stop(drain time.Duration) (err error) {
	if s.server != nil {
		ctx, cancel := context.WithTimeout(context.Background(), drain)
		defer cancel()
		if s.server.Shutdown(ctx) != nil {
			s.log.Warn("closing requests that are still open", "after", drain)
			err = s.server.Close()
		}
	}
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
