package queue

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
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

// releaseUnsent deletes the chunks of a message that was not stored. If that fails, their TTL or a sweep does it.
func (s *Store) releaseUnsent(ctx context.Context, msg *nats.Msg) {
	if blob := header(msg.Header, HeaderBlob); blob != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		_ = s.releaseUnused(ctx, events.JobOf(msg.Subject), blob)
	}
}

// releaseUnused is [Store.releaseBlob] for chunks that could also be those of the job's stored result.
func (s *Store) releaseUnused(ctx context.Context, job events.Job, blob string) error {
	result, err := s.StoredResult(ctx, job)
	if err != nil || result != nil && result.blob() == blob {
		return err
	}
	return s.releaseBlob(ctx, job, blob)
}

// ownerOf returns the job and the blob that a chunk's subject names.
func ownerOf(chunk string) (events.Job, string) {
	names := events.JobOf(chunk[:strings.LastIndexByte(chunk, '.')]) // the tenant and the blob's id
	job, _ := splitBlob(names.ID)
	return events.Job{Tenant: names.Tenant, ID: cmp.Or(job, names.ID)}, names.ID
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
	_, subjects, err := s.conn.subjectsIn(ctx, blobStream)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for subject := range subjects {
		job, blob := ownerOf(subject)
		chunks := events.BlobSubject(job.Tenant, blob, "*")
		if seen[chunks] {
			continue
		}
		seen[chunks] = true
		chunk, err := s.Latest(ctx, chunks)
		if err == nil && time.Since(chunk.Time) >= grace && chunk.Header.Get(jetstream.MsgTTLHeader) == "" {
			err = s.releaseBlob(ctx, job, blob)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// subjectsIn returns a stream, and the subjects that it holds.
func (c *Conn) subjectsIn(ctx context.Context, name string) (jetstream.Stream, map[string]uint64, error) {
	stream, err := c.js.Stream(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, nil, err
	}
	return stream, info.State.Subjects, nil
}

// Withdraw takes a job out of a lane's queues. If a worker has it already, it may still finish.
func (s *Store) Withdraw(ctx context.Context, job events.Job, lane events.Lane) error {
	return errors.Join(s.purge(ctx, job.WorkSubject(events.PrePass, lane)),
		s.purge(ctx, job.WorkSubject(events.Summarize, lane)))
}

func (s *Store) purge(ctx context.Context, subject string) error {
	return s.api(ctx, "STREAM.PURGE", subject, map[string]string{"filter": subject}, &struct{}{})
}
