package queue

import (
	"context"
	"errors"

	"github.com/compactd/compactd/internal/events"
)

// Why a job has no result.
var (
	ErrNotReady   = errors.New("the job has no result yet")
	ErrUnknownJob = errors.New("no such job: it was never submitted, was withdrawn, " +
		"or its result has expired or was dropped to make room for newer ones")
)

// Find returns the job's result if that is final for the attempt. Otherwise it fails
// with [ErrNotReady] if the job is queued or running, and with [ErrUnknownJob] if it is not.
func (c *Conn) Find(ctx context.Context, job events.Job, attempt Stamp) (*Message, error) {
	result, err := c.FinalResult(ctx, job, attempt)
	if !errors.Is(err, ErrNotFound) {
		return result, err
	}
	missing := ErrUnknownJob
	for _, subject := range workSubjects(job) {
		_, err := c.Read(ctx, subject)
		if err == nil {
			missing = ErrNotReady
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	// The job may have finished during the search.
	result, err = c.FinalResult(ctx, job, attempt)
	if errors.Is(err, ErrNotFound) {
		return nil, missing
	}
	return result, err
}

// FinalResult returns the job's result if that is final for the attempt, and otherwise [ErrNotFound].
func (c *Conn) FinalResult(ctx context.Context, job events.Job, attempt Stamp) (*Message, error) {
	result, err := c.Read(ctx, job.ResultSubject())
	if err == nil && !result.IsFinalFor(attempt) {
		return nil, ErrNotFound
	}
	return result, err
}

// workSubjects lists where a job's event can wait, in the order that it moves.
func workSubjects(job events.Job) []string {
	var subjects []string
	for _, stage := range events.Stages() {
		for _, lane := range events.Lanes() {
			subjects = append(subjects, job.WorkSubject(stage, lane))
		}
	}
	return subjects
}
