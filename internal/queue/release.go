package queue

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

// Release deletes an event's chunks, unless a queued or dead copy of the event still needs them.
func (s *Store) Release(ctx context.Context, event *Message) error {
	if event.blob() == "" {
		return nil
	}
	return s.releaseBlob(ctx, events.JobOf(event.Subject), event.blob())
}

// RemoveEvent deletes this very message from its stream, and releases its chunks. A later one on its subject stays.
func (s *Store) RemoveEvent(ctx context.Context, event *Message) error {
	if err := s.remove(ctx, event); err != nil {
		return err
	}
	return s.Release(ctx, event)
}

func (s *Store) remove(ctx context.Context, m *Message) error {
	request := map[string]any{"filter": m.Subject, "seq": m.Sequence + 1}
	return s.api(ctx, "STREAM.PURGE", m.Subject, request, &struct{}{})
}

func (s *Store) releaseBlob(ctx context.Context, job events.Job, blob string) error {
	for _, lane := range events.Lanes() {
		// Look in the order that an event moves, so that one which moves meanwhile is not missed.
		// The request subject comes twice, because a redrive takes a dead letter back there.
		request := job.WorkSubject(events.PrePass, lane)
		route := []string{request, job.WorkSubject(events.Summarize, lane), job.DeadSubject(lane), request}
		for _, subject := range route {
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

// Sweep deletes the chunks that no event refers to: those of a sender that gave
// up, of a worker that died before releasing them, or of an expired dead letter.
// Chunks newer than the grace period stay, because their event may be about to arrive.
func (s *Store) Sweep(ctx context.Context, grace time.Duration) error {
	stream, err := s.conn.js.Stream(ctx, blobStream)
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return err
	}
	seen := map[events.Job]bool{}
	for subject := range info.State.Subjects {
		owner := events.JobOf(subject[:strings.LastIndexByte(subject, '.')]) // the tenant and the blob's id
		if seen[owner] {
			continue
		}
		seen[owner] = true
		chunk, err := s.Latest(ctx, events.BlobSubject(owner.Tenant, owner.ID, "*"))
		if err == nil && time.Since(chunk.Time) >= grace && chunk.Header.Get(jetstream.MsgTTLHeader) == "" {
			job, _ := splitBlob(owner.ID)
			err = s.releaseBlob(ctx, events.Job{Tenant: owner.Tenant, ID: cmp.Or(job, owner.ID)}, owner.ID)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// Withdraw takes a job out of a lane's queues. If a worker has it already, it may still finish.
func (s *Store) Withdraw(ctx context.Context, job events.Job, lane events.Lane) error {
	return errors.Join(s.purge(ctx, job.WorkSubject(events.PrePass, lane)),
		s.purge(ctx, job.WorkSubject(events.Summarize, lane)))
}

func (s *Store) purge(ctx context.Context, subject string) error {
	return s.api(ctx, "STREAM.PURGE", subject, map[string]string{"filter": subject}, &struct{}{})
}
