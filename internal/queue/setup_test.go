package queue

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestOldServersAreRefused(t *testing.T) {
	for version, refused := range map[string]bool{
		"1.12.0": true, "2.9.25": true, "2.10.29": true, "2.11.0": false, "3.0.0-beta": false, "unknown": false,
	} {
		Equal(t, version, checkVersion(version) != nil, refused)
	}
}

func TestSetupRefusesAStreamThatWouldLoseJobs(t *testing.T) {
	t.Parallel()
	type config = jetstream.StreamConfig
	const deletes, needs = "it would delete queued jobs", "it needs WorkQueue retention"
	for name, c := range map[string]struct {
		change func(*config)
		want   string
	}{
		"a max age":               {func(c *config) { c.MaxAge = time.Hour }, deletes},
		"replacing per subject":   {func(c *config) { c.DiscardNewPerSubject = false }, deletes},
		"limits retention":        {func(c *config) { c.Retention = jetstream.LimitsPolicy }, needs},
		"two per subject":         {func(c *config) { c.MaxMsgsPerSubject = 2 }, needs},
		"no direct gets":          {func(c *config) { c.AllowDirect = false }, needs},
		"another backlog is safe": {func(c *config) { c.MaxMsgs = 5 }, "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := emptyServer(t)
			settings := Settings{InMemory: true}
			streams := settings.withDefaults().streams()
			work := streams[len(streams)-1]
			c.change(&work)
			_, err := conn.js.CreateStream(t.Context(), work)
			Must(t, err)
			_, err = conn.Setup(t.Context(), settings, slog.New(slog.DiscardHandler))
			Has(t, fmt.Sprint(err), c.want)
		})
	}
}

func TestSetupRefusesAConsumerThatStopsRedelivering(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	config := f.store.Consumer(events.PrePass, events.Live).CachedInfo().Config
	config.MaxDeliver = 5
	_, err := f.conn.js.UpdateConsumer(t.Context(), streamOf(requestSubject), config)
	Must(t, err)
	_, err = f.conn.Setup(t.Context(), Settings{}, slog.New(slog.DiscardHandler))
	Has(t, fmt.Sprint(err), "COMPACT_REQUEST_LIVE", "remove its max deliver limit")
}

func TestSetupChangesWhatExistsOnlyWhenAskedTo(t *testing.T) {
	t.Parallel()
	for update, want := range map[bool]time.Duration{false: time.Hour, true: time.Minute} {
		f := newFixture(t, Settings{Lease: time.Hour, ResultTTL: time.Hour})
		var log strings.Builder
		settings := Settings{Lease: time.Minute, ResultTTL: time.Minute, Update: update}
		store, err := f.conn.Setup(t.Context(), settings, slog.New(slog.NewTextHandler(&log, nil)))
		Must(t, err)
		Equal(t, "lease", store.Consumer(events.PrePass, events.Live).CachedInfo().Config.AckWait, want)
		Equal(t, "result TTL", store.maxAge[resultStream], want)
		Equal(t, "warned", strings.Contains(log.String(), "were kept; pass --update-streams"), !update)
	}
}

func TestSetupWaitsForAQuorumButNotForRoom(t *testing.T) {
	refusal := func(code jetstream.ErrorCode, text string) error {
		return &jetstream.APIError{ErrorCode: code, Description: text}
	}
	for name, c := range map[string]struct {
		err    error
		waited time.Duration
		want   bool
	}{
		"no leader":            {refusal(codeUnavailable, "temporarily unavailable"), time.Hour, true},
		"a server is down":     {refusal(codeNoPeers, "no suitable peers, peer offline"), time.Hour, true},
		"no room for a moment": {refusal(codeNoPeers, "no suitable peers, insufficient storage"), time.Second, true},
		"no room for long":     {refusal(codeNoPeers, "no suitable peers, insufficient storage"), time.Hour, false},
		"no permission":        {ErrDenied, 0, false},
	} {
		Equal(t, name, isWorthWaiting(c.err, c.waited), c.want)
	}
}
