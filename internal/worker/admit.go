package worker

import (
	"cmp"
	"context"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/tracing"
)

// maxCrashes is how often an event may be redelivered and go silent again before it is given up.
const maxCrashes = 3

// admit waits until the job may run, and returns its request. The job holds memory from then on.
func (j *job) admit(ctx context.Context) (*events.Request, error) {
	size, err := j.event.DecodedSize()
	if err != nil {
		return nil, err
	}
	if err := j.checkCrashes(ctx); err != nil {
		return nil, err
	}
	if !j.overdue {
		j.src.yield(ctx)
	}
	// What a job needs depends on its shape too, which shows only once it is decoded.
	const ordinaryBytesPerByte = 8
	guess := int64(size) * ordinaryBytesPerByte
	request, err := j.decodeWithin(ctx, guess)
	if err != nil {
		return nil, err
	}
	const negligible = 1 << 20
	need := pipeline.MemoryFor(request.Transcript)
	if most := maxJobMemory(j.config.MaxBytes); need > most {
		return nil, events.Fail(events.InvalidTranscript,
			"a transcript of this size and with this many parts may take %d MiB, and this worker allows one job %d "+
				"MiB; send fewer messages, or raise the worker's --max-inflight-mib", need>>20, most>>20)
	}
	if need <= guess+negligible {
		return request, nil
	}
	// It lets go of everything while it waits for more, since two jobs that each held some could deadlock.
	j.releaseMemory()
	return j.decodeWithin(ctx, need)
}

// checkCrashes gives the job up if it has been running at too many deaths of a worker.
func (j *job) checkCrashes(ctx context.Context) (err error) {
	if !j.isRedelivery() {
		return nil
	}
	j.crashes, err = j.store.Crashes(ctx, j.event)
	if err != nil {
		return err
	}
	limit := maxCrashes
	if j.src.stage == events.Summarize {
		// A summary takes minutes, so it is often running when another job crashes the worker.
		limit *= 2
	}
	if j.crashes >= limit {
		return events.Fail(events.DeadLettered,
			"workers died %d times while running this job; an operator can see it with publisher dead", j.crashes+1)
	}
	return nil
}

// decodeWithin reserves memory, and then decodes the event.
func (j *job) decodeWithin(ctx context.Context, bytes int64) (*events.Request, error) {
	release, err := j.memory.reserve(ctx, j.src, bytes, j.crashes > 0)
	if err != nil {
		return nil, err
	}
	j.heldMemory = release
	if j.isRedelivery() && !j.crashCounted {
		j.crashCounted = true
		if err := j.store.SetCrashes(ctx, j.event, j.crashes+1); err != nil {
			return nil, err
		}
	}
	body, err := j.store.Unpack(ctx, j.event)
	if err != nil {
		return nil, err
	}
	request, err := queue.CodecOf(j.event.Header).DecodeRequest(body)
	if err != nil {
		return nil, err
	}
	// A redrive raises the attempt in the header alone.
	request.Attempt = max(request.Attempt, j.stamp.Attempt)
	// A publisher waits for the digest that it stated, which may cover settings that this release does not have.
	j.stamp = queue.Stamp{InputHash: cmp.Or(j.stamp.InputHash, request.InputHash()), Attempt: request.Attempt}
	j.deadline = request.Deadline.Get()
	j.span.SetAttributes(tracing.OfRequest(request)...)
	return request, request.Validate()
}

func (j *job) releaseMemory() {
	if j.heldMemory != nil {
		j.heldMemory()
		j.heldMemory = nil
	}
}
