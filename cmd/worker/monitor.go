package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/compactd/compactd/internal/monitor"
)

const defaultHTTP = "127.0.0.1:9464"

func (f *flags) monitor(ctx context.Context, log *slog.Logger) (*monitor.Server, error) {
	listener, err := net.Listen("tcp", f.HTTP)
	if err != nil && f.HTTP == defaultHTTP {
		listener, err = net.Listen("tcp", "127.0.0.1:0") // another worker on this machine has the default
	}
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	log.Info("serving health and metrics", "http", listener.Addr().String())
	return monitor.Serve(ctx, listener)
}
