package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Check returns nil if a result could be stored now, and otherwise the cause. It tries only once.
func (s *Store) Check(ctx context.Context) error {
	if !s.conn.nc.IsConnected() {
		return errors.New("not connected to NATS")
	}
	results, err := s.conn.streamInfo(ctx, resultStream)
	switch {
	case err != nil:
		return fmt.Errorf("read the stream %s: %w", resultStream, err)
	case results.Cluster != nil && results.Cluster.Leader == "" && results.Config.Replicas > 1:
		return fmt.Errorf("the stream %s has no leader; most of its servers must be up", resultStream)
	case results.Config.Sealed:
		return fmt.Errorf("the stream %s is sealed; delete it, and a worker will create it again", resultStream)
	case results.Config.Discard == jetstream.DiscardNew &&
		s.nearlyFull(int64(results.State.Bytes), results.Config.MaxBytes):
		return streamFull(resultStream)
	}
	// A full account can still have room for the small write below.
	if account := s.account(ctx, results.Config); s.nearlyFull(account.used, account.limit) {
		return errAccountFull
	}
	// Only a write shows a server at its limit. Each probe replaces the one before.
	if err := s.conn.publishOnce(ctx, nats.NewMsg(crashSubject("probe.probe.probe.probe"))); err != nil {
		return fmt.Errorf("write to the stream %s: %w", crashStream, err)
	}
	return nil
}

// nearlyFull reports whether an ordinary result might not fit under a limit.
func (s *Store) nearlyFull(used, limit int64) bool {
	return limit > 0 && limit-used < min(s.conn.nc.MaxPayload(), limit/20)
}

// streamInfo reads a stream's settings and state, and tries only once.
func (c *Conn) streamInfo(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	ctx, done := c.denials.watch(ctx, "$JS.API.STREAM.INFO."+name, requestTimeout)
	defer done()
	stream, err := c.js.Stream(ctx, name)
	if err != nil {
		return nil, denialOr(ctx, err)
	}
	return stream.CachedInfo(), nil
}
