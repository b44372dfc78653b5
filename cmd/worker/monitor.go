package main

import (
	"context"
	"log/slog"

	"github.com/compactd/compactd/internal/monitor"
)

const defaultHTTP = "127.0.0.1:9464"

func (f *flags) monitor(ctx context.Context, log *slog.Logger) (*monitor.Server, error) {
	listener, err := monitor.Listen(f.HTTP, defaultHTTP)
	if err != nil {
		return nil, err
	}
	log.Info("serving health and metrics", "http", listener.Addr().String())
	return monitor.Serve(ctx, listener)
}
