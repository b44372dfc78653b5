package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// The budget is the bytes that one replica of all streams may hold together. Each stream
// gets a fixed share as its limit, so that none can take the room of another.

// budgetKey is where each stream's metadata records the budget, so that all workers agree on it.
const budgetKey = "compactd.max_storage"

// percentOf returns a stream's share of the budget. The shares add up to 100.
func percentOf(stream string) int64 {
	switch stream {
	case resultStream:
		return 40
	case blobStream:
		return 20
	case archiveStream:
		return 12
	case deadStream:
		return 2
	case crashStream, deadlineStream:
		return 1
	}
	return 6 // each of the four work streams
}

// limits is the budget, and the account's cap on one stream. Zero is no limit.
type limits struct{ budget, perStream int64 }

// applyTo returns a stream's settings with its share of the budget.
func (l limits) applyTo(config jetstream.StreamConfig) jetstream.StreamConfig {
	if l.budget <= 0 {
		return config
	}
	config.MaxBytes = max(1, l.budget/100*percentOf(config.Name))
	if l.perStream > 0 {
		config.MaxBytes = min(config.MaxBytes, l.perStream)
	}
	metadata := map[string]string{}
	maps.Copy(metadata, config.Metadata)
	metadata[budgetKey] = strconv.FormatInt(l.budget, 10)
	config.Metadata = metadata
	return config
}

func recordedBudget(config jetstream.StreamConfig) int64 {
	budget, _ := strconv.ParseInt(config.Metadata[budgetKey], 10, 64) // absent means none
	return budget
}

// limits works out the limits once, and only when a stream is to be created or updated.
func (s *setup) limits(ctx context.Context) (limits, error) {
	if s.known != nil {
		return *s.known, nil
	}
	// Read the account before the streams: if another worker has reserved room by then, its budget is found.
	account := s.account(ctx, s.settings.crashStream())
	existing, err := s.existingStreams(ctx)
	if err != nil {
		return limits{}, err
	}
	budget, settled := s.budget(account, existing)
	if !settled {
		budget, err = s.measureServer(ctx)
	}
	if err == nil {
		err = s.endMeasuring(ctx)
	}
	if err != nil {
		return limits{}, fmt.Errorf("work out the storage limit: %w", err)
	}
	s.known = &limits{budget: budget, perStream: account.perStream}
	return *s.known, nil
}

func (s *setup) existingStreams(ctx context.Context) ([]*jetstream.StreamInfo, error) {
	var existing []*jetstream.StreamInfo
	for _, stream := range s.settings.streams() {
		info, err := s.conn.streamInfo(ctx, stream.Name)
		if err == nil {
			existing = append(existing, info)
		} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, err
		}
	}
	return existing, nil
}

// budget picks the budget. It is not settled if only the server's own limit can give it.
func (s *setup) budget(account allowance, existing []*jetstream.StreamInfo) (budget int64, settled bool) {
	var recorded, held int64
	var results *jetstream.StreamInfo
	for _, stream := range existing {
		recorded = max(recorded, recordedBudget(stream.Config))
		held += max(stream.Config.MaxBytes, int64(stream.State.Bytes)) * int64(stream.Config.Replicas)
		if stream.Config.Name == resultStream {
			results = stream
		}
	}
	switch {
	case recorded > 0 && !s.update:
		return recorded, true
	case s.settings.MaxStorage > 0:
		return s.settings.MaxStorage, true
	case results != nil && !s.update:
		// An earlier release or an operator made the streams. A new one follows their limits, or their lack of any.
		return max(0, results.Config.MaxBytes) / percentOf(resultStream) * 100, true
	case account.limit > 0:
		others := max(0, max(account.used, account.reserved)-held/int64(s.settings.Replicas))
		// The tenth that is left over covers what the account counts late.
		return max(1, (account.limit-others)/10*9), true
	case recorded > 0:
		return recorded, true
	case account.perStream > 0:
		return account.perStream / percentOf(resultStream) * 100, true
	}
	return 0, false
}
