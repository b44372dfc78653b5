package queue

import (
	"fmt"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestFindingAJobAndTellingARepeat(t *testing.T) {
	t.Parallel()
	queued := func(subject string, stamp Stamp) func(fixture) {
		return func(f fixture) { f.put(subject, stamp, nil) }
	}
	answered := func(stamp Stamp, retryable bool) func(fixture) {
		return func(f fixture) { f.answer(stamp, retryable) }
	}
	batchSummary := testJob.WorkSubject(events.Summarize, events.Batch)
	// Each case asks about the second attempt.
	for name, c := range map[string]struct {
		before    func(fixture)
		findErr   error
		repeat    bool
		repeatErr error
	}{
		"never sent":                  {func(fixture) {}, ErrUnknownJob, false, nil},
		"queued":                      {queued(requestSubject, second), ErrNotReady, true, nil},
		"in another stage and lane":   {queued(batchSummary, second), ErrNotReady, true, nil},
		"a lower attempt is queued":   {queued(requestSubject, first), ErrNotReady, false, nil},
		"another input is queued":     {queued(requestSubject, otherInput), ErrNotReady, false, ErrJobConflict},
		"another tenant's is queued":  {queued("compact.request.live.globex.j", second), ErrUnknownJob, false, nil},
		"answered for good":           {answered(first, false), nil, true, nil},
		"this attempt may be retried": {answered(second, true), nil, true, nil},
		"a lower one may be retried":  {answered(first, true), ErrUnknownJob, false, nil},
		"another input was answered":  {answered(otherInput, false), nil, false, ErrJobConflict},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, Settings{})
			c.before(f)
			result, err := f.conn.Find(t.Context(), testJob, second)
			wantError(t, err, c.findErr)
			Equal(t, "a result was found", result != nil, c.findErr == nil)
			repeat, err := f.conn.IsRepeat(t.Context(), testJob, second)
			wantError(t, err, c.repeatErr)
			Equal(t, "repeat", repeat, c.repeat)
		})
	}
}

func TestAJobNamedAfterItsInputIsNotLookedForInTheQueues(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	stamp := Stamp{InputHash: checksum(nil), Attempt: 1}
	for digits, wantRepeat := range map[int]bool{23: true, 24: false} {
		job := events.Job{Tenant: "acme", ID: stamp.InputHash[:digits]}
		f.put(job.WorkSubject(events.Summarize, events.Live), stamp, nil)
		repeat, err := f.conn.IsRepeat(t.Context(), job, stamp)
		Must(t, err)
		Equal(t, fmt.Sprint("found with an id of ", digits, " digits"), repeat, wantRepeat)
	}
}

func TestEnqueueNeverReplacesAQueuedEvent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	enqueue := func(stamp Stamp, body string) error {
		return f.conn.Enqueue(t.Context(), testJob, events.Live, stamp, []byte(body))
	}
	wantError(t, enqueue(first, "original"), nil)
	wantError(t, enqueue(first, "repeat"), nil)
	wantError(t, enqueue(otherInput, "other"), ErrJobConflict)
	Equal(t, "the queued body", string(f.latest(requestSubject).Data), "original")

	// A higher attempt goes in once the lower one has left.
	sent := make(chan error)
	go func() { sent <- enqueue(second, "retry") }()
	f.remove(requestSubject)
	Must(t, <-sent)
	Equal(t, "the queued body", string(f.latest(requestSubject).Data), "retry")
}

func TestAWaiterPassesOverTheResultOfALowerAttempt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	f.answer(first, true)
	waiter, err := f.conn.Listen(t.Context(), testJob)
	Must(t, err)
	defer waiter.Close()
	_, err = waiter.Wait(second, true, 0)
	wantError(t, err, ErrNotFound)

	f.answer(second, false)
	result, err := waiter.Await(second, false)
	Must(t, err)
	Equal(t, "stamp", StampOf(result.Header), second)
}
