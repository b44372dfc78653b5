package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

// The oldest supported server. Older ones silently ignore a message's own TTL.
const minMajor, minMinor = 2, 11

// electionTime is how long a cluster that has just started may need to elect its leaders.
const electionTime = 5 * time.Second

// Setup creates the streams and consumers that are missing. Any number of workers may call it at once.
// It waits for a cluster's quorum until ctx ends.
func (c *Conn) Setup(ctx context.Context, settings Settings, log *slog.Logger) (*Store, error) {
	if err := checkVersion(c.nc.ConnectedServerVersion()); err != nil {
		return nil, err
	}
	store := c.Store()
	store.settings = settings.withDefaults()
	started := time.Now()
	err := backoff.Retry(func() error {
		err := (&setup{Store: store, update: settings.Update, log: log}).run(ctx)
		waited := time.Since(started)
		if err == nil || !isWorthWaiting(err, waited) {
			return backoff.Permanent(err)
		}
		if waited > electionTime {
			log.Warn("waiting for JetStream; most of a cluster's servers must be up, "+
				"and at least as many as --replicas", "error", err)
		}
		return err
	}, Pauses(ctx, 100*time.Millisecond, 5*time.Second))
	if err != nil {
		return nil, err
	}
	return store, errors.Join(
		c.serve(ctx, askSubject("*", "*", "*"), askTimeout, store.room.answer),
		c.serve(ctx, recallSubject, recallTimeout, c.answerRecall),
	)
}

// isWorthWaiting reports whether a failed setup may succeed with no change to its settings.
func isWorthWaiting(err error, waited time.Duration) bool {
	if codeOf(err) != codeNoPeers {
		return IsTransient(err)
	}
	// A lack of room passes only if another worker is measuring the servers, which is brief.
	return !cannotReserve(err) || says(err, "peer offline") || waited < time.Minute
}

// Repair creates the streams and consumers that have gone missing since [Conn.Setup], and changes no other.
// With none missing, it costs one small request for each. It tries only once.
func (s *Store) Repair(ctx context.Context) error {
	return (&setup{Store: s, log: slog.New(slog.DiscardHandler)}).run(ctx)
}

func checkVersion(version string) error {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	if err == nil && (major < minMajor || major == minMajor && minor < minMinor) {
		return fmt.Errorf("the NATS server is version %s; compactd needs %d.%d or newer", version, minMajor, minMinor)
	}
	return nil
}

// setup is one pass over the streams and consumers.
type setup struct {
	*Store
	// update stands for [Settings.Update], which a repair ignores.
	update bool
	log    *slog.Logger
	// known is what [setup.limits] found in this run.
	known *limits
	// unlimited names the streams of this run that have no byte limit.
	unlimited []string
}

func (s *setup) run(ctx context.Context) error {
	for _, want := range s.settings.streams() {
		if err := s.stream(ctx, want); err != nil {
			return err
		}
	}
	if len(s.unlimited) > 0 {
		s.log.Warn("these streams have no byte limit, so a backlog can fill the server and stop every job; "+
			"pass --update-streams, and --max-storage-mib if this warning stays", "streams", s.unlimited)
	}
	for _, stage := range events.Stages() {
		for _, lane := range events.Lanes() {
			stream := streamOf(anyJob.WorkSubject(stage, lane))
			if err := s.consumer(ctx, stream, s.settings.consumer(stage, lane)); err != nil {
				return err
			}
		}
	}
	// The timers come last, so that they never take an account's last stream or consumer from the others.
	return s.deadlines(ctx)
}

func (s *setup) consumer(ctx context.Context, stream string, want jetstream.ConsumerConfig) error {
	err := s.step(ctx, "CONSUMER", stream+"."+consumerName, func(ctx context.Context) error {
		return s.ensureConsumer(ctx, stream, want)
	})
	if err != nil {
		return fmt.Errorf("set up the consumer of %s: %w", stream, err)
	}
	return nil
}

// step sets up one STREAM or CONSUMER. It fails at once if this user may not read, create or update it.
func (s *setup) step(ctx context.Context, kind, name string, step func(context.Context) error) error {
	for _, verb := range []string{"INFO", "CREATE", "UPDATE"} {
		watched, done := s.conn.denials.watch(ctx, "$JS.API."+kind+"."+verb+"."+name, requestTimeout)
		defer done()
		ctx = watched
	}
	err := denialOr(ctx, step(ctx))
	if clustered := s.conn.nc.ConnectedClusterName() != ""; noResponders(err) && !clustered {
		return errors.New("JetStream is not enabled for this account; start the server with -js")
	}
	return err
}

// checkSafe refuses the settings under which jobs would be lost without a word.
func checkSafe(have, want jetstream.StreamConfig) error {
	switch {
	case want.DiscardNewPerSubject &&
		(have.MaxAge != 0 || have.Discard != jetstream.DiscardNew || !have.DiscardNewPerSubject):
		return errors.New("it would delete queued jobs; give it no max age, and discard new per subject")
	case have.Retention != want.Retention || have.MaxMsgsPerSubject != 1 || !have.AllowDirect:
		return fmt.Errorf("it needs %s retention, one message per subject, and direct gets", want.Retention)
	}
	return nil
}

func (s *setup) ensureConsumer(ctx context.Context, stream string, want jetstream.ConsumerConfig) error {
	consumer, err := s.conn.js.Consumer(ctx, stream, consumerName)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = s.conn.js.CreateConsumer(ctx, stream, want)
		if errors.Is(err, jetstream.ErrConsumerExists) {
			consumer, err = s.conn.js.Consumer(ctx, stream, consumerName)
		}
	}
	if err != nil {
		return err
	}
	have := consumer.CachedInfo().Config
	if have.MaxDeliver > 0 {
		return errors.New("it would strand jobs unseen; remove its max deliver limit")
	}
	if have.AckWait != want.AckWait || have.MaxAckPending != want.MaxAckPending {
		if s.update {
			have.AckWait = want.AckWait
			have.MaxAckPending = want.MaxAckPending
			consumer, err = s.conn.js.UpdateConsumer(ctx, stream, have)
			if err != nil {
				return err
			}
		} else {
			s.log.Warn("the consumer's settings differ from this worker's flags, and were kept; "+
				"pass --update-streams to change them",
				"stream", stream, "lease", have.AckWait, "max_in_flight", have.MaxAckPending)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.consumers[stream] = consumer
	return nil
}
