package queue

import (
	"context"
	"errors"

	"github.com/compactd/compactd/internal/events"
)

// Release deletes an event's chunks, unless a queued copy of the event still needs them.
func (s *Store) Release(ctx context.Context, event *Message) error {
	if event.blob() == "" {
		return nil
	}
	return s.releaseBlob(ctx, events.JobOf(event.Subject), event.blob())
}

func (s *Store) releaseBlob(ctx context.Context, job events.Job, blob string) error {
	for _, lane := range events.Lanes() {
		// In the order that an event moves, so that one on the move is not missed.
		for _, subject := range []string{job.WorkSubject(events.PrePass, lane), job.WorkSubject(events.Summarize, lane)} {
			m, err := s.Latest(ctx, subject)
			if err == nil && m.blob() == blob {
				return nil
			}
			if err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
		}
	}
	return s.purge(ctx, events.BlobSubject(job.Tenant, blob, "*"))
}

func (s *Store) purge(ctx context.Context, subject string) error {
	return s.api(ctx, "STREAM.PURGE", subject, map[string]string{"filter": subject}, &struct{}{})
}
