package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// stream creates a stream if it is missing. One that exists is updated if the settings ask for that.
func (s *setup) stream(ctx context.Context, want jetstream.StreamConfig) error {
	var info *jetstream.StreamInfo
	err := s.step(ctx, "STREAM", want.Name, func(ctx context.Context) (err error) {
		info, err = s.conn.streamInfo(ctx, want.Name)
		return err
	})
	var have jetstream.StreamConfig
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		have, err = s.createStream(ctx, want)
	case err == nil && s.update:
		have, err = s.updateStream(ctx, info, want)
	case err == nil:
		have = info.Config
		s.warnOfDifferences(have, want)
	}
	if err == nil {
		err = checkSafe(have, want)
	}
	if cannotReserve(err) {
		err = fmt.Errorf("%w; pass a lower --max-storage-mib, or raise the account's or the server's limit", err)
	}
	if err != nil {
		return fmt.Errorf("set up stream %s: %w", want.Name, err)
	}
	if have.MaxBytes <= 0 {
		s.unlimited = append(s.unlimited, have.Name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.maxAge[want.Name] = have.MaxAge
	return nil
}

func (s *setup) createStream(ctx context.Context, want jetstream.StreamConfig) (jetstream.StreamConfig, error) {
	limits, err := s.limits(ctx)
	if err != nil {
		return want, err
	}
	want = limits.applyTo(want)
	err = s.step(ctx, "STREAM", want.Name, func(ctx context.Context) error {
		_, err := s.conn.js.CreateStream(ctx, want)
		return err
	})
	if err == nil {
		return want, nil
	}
	// Another worker may have been first. The refusal is then for the name, or for the room that its stream took.
	if info, readErr := s.conn.streamInfo(ctx, want.Name); readErr == nil {
		return info.Config, nil
	}
	return want, err
}

func (s *setup) updateStream(
	ctx context.Context, info *jetstream.StreamInfo, want jetstream.StreamConfig,
) (jetstream.StreamConfig, error) {
	limits, err := s.limits(ctx)
	if err != nil {
		return want, err
	}
	have := info.Config
	next := limits.applyTo(have)
	// The server would delete messages to meet a lower limit. The tenth is for what arrives meanwhile.
	lowered := next.MaxBytes > 0 && (have.MaxBytes <= 0 || next.MaxBytes < have.MaxBytes)
	if lowered && int64(info.State.Bytes) > next.MaxBytes/10*9 {
		s.log.Warn("the stream holds too much for its new byte limit, and keeps the old one; "+
			"pass a higher --max-storage-mib, or try again once it holds less",
			"stream", have.Name, "bytes", info.State.Bytes, "new_limit", next.MaxBytes)
		next = have
	}
	next.MaxAge = want.MaxAge
	next.MaxMsgs = want.MaxMsgs
	next.Replicas = want.Replicas
	next.Duplicates = 0 // the server then picks a window that fits the new max age
	if want.Compression != jetstream.NoCompression && have.Storage == jetstream.FileStorage {
		next.Compression = want.Compression
	}
	if have.Name == archiveStream {
		next.Discard = want.Discard
	}
	if !differ(have, next) && have.MaxBytes == next.MaxBytes && have.Compression == next.Compression &&
		have.Discard == next.Discard {
		return have, nil
	}
	return next, s.step(ctx, "STREAM", have.Name, func(ctx context.Context) error {
		_, err := s.conn.js.UpdateStream(ctx, next)
		return err
	})
}

func differ(have, want jetstream.StreamConfig) bool {
	return have.MaxAge != want.MaxAge || have.MaxMsgs != want.MaxMsgs || have.Replicas != want.Replicas
}

func (s *setup) warnOfDifferences(have, want jetstream.StreamConfig) {
	if differ(have, want) || s.settings.MaxStorage > 0 && s.settings.MaxStorage != recordedBudget(have) {
		s.log.Warn("the stream's settings differ from this worker's flags, and were kept; "+
			"pass --update-streams to change them",
			"stream", want.Name, "max_age", have.MaxAge, "max_msgs", have.MaxMsgs, "replicas", have.Replicas,
			"max_bytes", have.MaxBytes)
	}
}
