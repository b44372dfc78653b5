package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
)

// The chunks of batch jobs, live jobs and results share one stream, and its limit cannot tell them apart. So a
// sender asks for room before it stores chunks, and asks for them to be deleted if its job is refused. A tenant may
// neither inspect nor purge the stream, so workers answer, on a subject that a tenant may publish to
// and no stream holds.

// What a sender can ask, and the answers beside an empty one, which means yes.
const (
	askRoom    = "room" // the body is the lane and the number of bytes
	askRelease = "release"
	askPlace   = "place" // for an event of so many bytes in the batch lane, where jobs may wait for hours
	askWhy     = "why"   // the answer is a sentence

	answerFull     = "full"
	answerTooLarge = "too_large"
)

const (
	askTimeout = 2 * time.Second
	// resultGrace is how long a chunked result is safe from being dropped for room.
	resultGrace = time.Minute
	// chunkOverhead covers the subjects and headers of one body's chunks, which a stream counts too.
	chunkOverhead = 64 << 10
)

// room shares out the chunks' stream.
type room struct {
	store *Store
	// grace is [resultGrace], except in tests.
	grace time.Duration
	// searched is the sequence up to which the chunks' stream is known to hold no result's chunk.
	searched atomic.Uint64
}

func askSubject(tenant, blob, question string) string {
	return events.BlobSubject(tenant, blob, "ask") + "." + question
}

// jobsPercent is how full jobs may make the chunks' stream. The rest is kept for results.
const jobsPercent = 80

// chunksTimesFree lets one tenant's batch jobs take half of the stream, which leaves room for its live jobs.
func chunksTimesFree(lane events.Lane) float64 { return byLane(lane, usualTimesFree, 5.0/3) }

// ask puts a question to the workers. If none runs, the sender finds the answer itself, as far as its permissions go.
func (c *Conn) ask(ctx context.Context, subject, body string) string {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	reply, err := c.request(ctx, subject, []byte(body))
	switch {
	case err == nil:
		return string(reply.Data)
	case noResponders(err):
		return c.Store().room.answer(ctx, subject, body)
	}
	return ""
}

// askForRoom fails if the chunks of an event would take room that is kept for others.
func (c *Conn) askForRoom(ctx context.Context, event *nats.Msg, blob string) error {
	lane := laneOf(event.Subject)
	subject := askSubject(events.JobOf(event.Subject).Tenant, blob, askRoom)
	switch c.ask(ctx, subject, fmt.Sprint(lane, " ", len(event.Data))) {
	case answerFull:
		return fmt.Errorf("%w: the stream %s has no more room for large %s jobs; try again later, or %s",
			ErrStorageFull, blobStream, lane, raiseLimit)
	case answerTooLarge:
		// This is not [ErrFull], on which senders wait.
		return fmt.Errorf("the job takes %d bytes, more than the stream %s can ever give it; %s",
			len(event.Data), blobStream, raiseLimit)
	}
	return nil
}

// abandon has the chunks of an event that was not queued deleted. If that fails, a sweep will find them.
func (c *Conn) abandon(ctx context.Context, event *nats.Msg) {
	if blob := header(event.Header, HeaderBlob); blob != "" {
		c.ask(context.WithoutCancel(ctx), askSubject(events.JobOf(event.Subject).Tenant, blob, askRelease), "")
	}
}

// serve answers the questions on a subject until the connection closes, and one at a time, which bounds its memory.
func (c *Conn) serve(ctx context.Context, subject string, timeout time.Duration, answer answerer) error {
	_, err := c.nc.QueueSubscribe(subject, consumerName, func(question *nats.Msg) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		// If this fails, the sender times out.
		_ = question.Respond([]byte(answer(ctx, question.Subject, string(question.Data))))
	})
	return err
}

type answerer func(ctx context.Context, subject, body string) string

// answer says yes to what it cannot find out: the stream's own limit still holds.
func (r *room) answer(ctx context.Context, subject, body string) string {
	tokens := strings.Split(subject, ".")
	blob := tokens[3]
	id, _ := splitBlob(blob)
	job := events.Job{Tenant: tokens[2], ID: id}
	if job.Validate() != nil || strings.ContainsAny(blob, "*>") {
		return ""
	}
	switch tokens[5] {
	case askWhy:
		return r.store.whyBatchWaits(ctx, job.Tenant)
	case askRelease:
		_ = r.store.releaseUnused(ctx, job, blob) // a sweep will try again
	case askPlace:
		if bytes, err := strconv.ParseInt(body, 10, 32); err == nil {
			return r.admitBatchEvent(ctx, job.Tenant, bytes)
		}
	case askRoom:
		lane, size, _ := strings.Cut(body, " ")
		if bytes, err := strconv.ParseInt(size, 10, 32); err == nil {
			return r.admitChunks(ctx, job.Tenant, events.Lane(lane), bytes)
		}
	}
	return ""
}

func (r *room) admitBatchEvent(ctx context.Context, tenant string, bytes int64) string {
	queued := events.Job{Tenant: tenant, ID: "*"}.WorkSubject(events.PrePass, events.Batch)
	info, err := r.store.conn.streamInfo(ctx, streamOf(queued))
	if err == nil && r.store.conn.hasItsShare(ctx, info, claim{queued, bytes, info.Config.MaxBytes, usualTimesFree}) {
		return answerFull
	}
	return ""
}

// admitChunks deletes nothing: a submission must not cost another sender its result.
func (r *room) admitChunks(ctx context.Context, tenant string, lane events.Lane, bytes int64) string {
	info, err := r.store.conn.streamInfo(ctx, blobStream)
	if err != nil || info.Config.MaxBytes <= 0 {
		return ""
	}
	allowed, timesFree := info.Config.MaxBytes/100*jobsPercent, chunksTimesFree(lane)
	switch {
	case float64(bytes) > timesFree*float64(allowed-bytes):
		return answerTooLarge
	case int64(info.State.Bytes) > allowed-bytes,
		r.store.conn.hasItsShare(ctx, info, claim{events.BlobSubject(tenant, "*", "*"), bytes, allowed, timesFree}):
		return answerFull
	}
	return ""
}

// makeRoomForResult reports whether a result's chunks fit now.
func (r *room) makeRoomForResult(ctx context.Context, bytes int64) bool {
	info, err := r.store.conn.streamInfo(ctx, blobStream)
	if err != nil || info.Config.MaxBytes < bytes+chunkOverhead {
		return false
	}
	return r.dropResults(ctx, info.Config.MaxBytes-bytes-chunkOverhead)
}

// dropResults deletes chunked results until the chunks' stream holds
// no more than so many bytes, and reports whether it got there. It deletes no job's chunks.
func (r *room) dropResults(ctx context.Context, downTo int64) bool {
	for {
		info, err := r.store.conn.streamInfo(ctx, blobStream)
		if err != nil {
			return false
		}
		if int64(info.State.Bytes) <= downTo {
			return true
		}
		if r.searched.Load() > info.State.LastSeq {
			r.searched.Store(0) // the stream was created anew
		}
		chunk, err := r.nextToDrop(ctx)
		if err != nil || time.Since(chunk.Time) < r.grace || r.dropResult(ctx, chunk) != nil {
			return false
		}
	}
}

// nextToDrop returns the oldest result's chunk of the tenant with the most chunks or, if that has no result, of any.
func (r *room) nextToDrop(ctx context.Context) (*Message, error) {
	oldest, err := r.resultChunkFrom(ctx, "*", r.searched.Load()+1)
	if err != nil {
		return nil, err
	}
	r.searched.Store(oldest.Sequence - 1)
	_, subjects, err := r.store.conn.subjectsIn(ctx, blobStream)
	if err != nil {
		return nil, err
	}
	chunks, largest := map[string]int{}, ""
	for subject := range subjects {
		job, _ := ownerOf(subject)
		if chunks[job.Tenant]++; chunks[job.Tenant] > chunks[largest] {
			largest = job.Tenant
		}
	}
	chunk, err := r.resultChunkFrom(ctx, largest, oldest.Sequence)
	if errors.Is(err, ErrNotFound) {
		return oldest, nil
	}
	return chunk, err
}

// resultChunkFrom knows a result's chunk by its TTL, which a job's chunk does not have.
func (r *room) resultChunkFrom(ctx context.Context, tenant string, sequence uint64) (*Message, error) {
	all := events.BlobSubject(tenant, "*", "*")
	for {
		chunk, err := r.store.firstFrom(ctx, all, sequence)
		if err != nil || chunk.Header.Get(jetstream.MsgTTLHeader) != "" {
			return chunk, err
		}
		sequence = chunk.Sequence + 1
	}
}

// dropResult deletes the result before its chunks, so that a client finds all of it or nothing.
func (r *room) dropResult(ctx context.Context, chunk *Message) error {
	job, blob := ownerOf(chunk.Subject)
	result, err := r.store.StoredResult(ctx, job)
	if result != nil && result.blob() == blob {
		err = r.store.remove(ctx, result)
	}
	if err != nil {
		return err
	}
	return r.store.purge(ctx, events.BlobSubject(job.Tenant, blob, "*"))
}
