package queue

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// CreatedAt asks the server when the consumer that now has this one's name was created.
func (s *Store) CreatedAt(ctx context.Context, consumer jetstream.Consumer) (time.Time, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	known := consumer.CachedInfo()
	now, err := s.conn.js.Consumer(ctx, known.Stream, known.Name)
	if err != nil {
		return time.Time{}, err
	}
	return now.CachedInfo().Created, nil
}
