package batch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/atomicfile"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	"github.com/compactd/compactd/internal/saved"
)

// answers is what the results of one file's jobs add up to.
type answers struct {
	outcome
	outputs     [][]byte
	tokensAfter int
	// next is the file's new line in the journal.
	next entry
}

// collect waits for a task's results, writes its output and records it in the journal.
func (r *run) collect(ctx context.Context, t *task) (outcome, error) {
	a, err := r.compact(ctx, t)
	for retries := 0; errors.Is(err, errStale) && retries < maxStaleRetries; retries++ {
		t.Attempt = a.next.Attempt
		t.Generation = a.next.Generation
		r.makeRequests(t)
		a, err = r.compact(ctx, t)
	}
	if errors.Is(err, errStale) {
		r.stop(errors.New("the LLM keeps failing, and the server's clock is behind this machine's"))
	}
	if err == nil && r.InPlace && a.next.Redo {
		err = ErrNoSummary
	}
	a.next.Status = a.label
	if err != nil {
		if a.next.Redo {
			err = errors.Join(err, r.journal.add(a.next))
		}
		return outcome{calls: a.calls, tokensSpent: a.tokensSpent}, err
	}

	a.over = a.label == events.OverThreshold
	a.isBody = t.session == nil && t.file.BecomesBody()
	size, err := r.write(t, a)
	if errors.Is(err, saved.ErrBusy) {
		return outcome{calls: a.calls, tokensSpent: a.tokensSpent}, err
	}
	if err == nil {
		a.next.Size = int64(size)
		err = r.journal.add(a.next)
	}
	r.observeWrite(err)
	return a.outcome, err
}

// write puts a task's output in its place, and returns the size of that file.
func (r *run) write(t *task, a answers) (int, error) {
	path := filepath.Join(r.Out, t.Path)
	if t.session == nil {
		output := t.file.Output(a.outputs)
		return len(output), atomicfile.Write(path, output)
	}
	addition, err := t.session.Addition(saved.Compaction{
		Stamp:      saved.Stamp{Settings: r.stamp(), Over: a.over},
		Transcript: a.outputs[0],
		Tokens:     a.tokensAfter,
	})
	if err != nil {
		return 0, err
	}
	size := len(t.session.Data) + len(addition)
	if r.InPlace {
		return size, AppendInPlace(path, t.session, addition)
	}
	return size, atomicfile.Write(path, slices.Concat(t.session.Data, addition))
}

// observeWrite stops the run once its outputs cannot be written, since every further summary would be paid
// for in vain. An error that may concern one path alone has to repeat first.
func (r *run) observeWrite(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.unwritten = 0
		return
	}
	r.unwritten++
	wholeDisk := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS)
	if wholeDisk || r.unwritten >= maxFailures {
		r.stop(fmt.Errorf("stopped, since outputs cannot be written: %w; mend that and run again", err))
	}
}

// compact sends each of a task's jobs once, and waits for its result.
func (r *run) compact(ctx context.Context, t *task) (answers, error) {
	a := answers{next: entry{Path: t.Path, Key: t.Key, Attempt: t.Attempt, Generation: t.Generation}}
	err := t.each(func(request client.Request) error {
		var result *client.Result
		err := r.retryWhileFull(ctx, func() (err error) {
			result, err = r.Client.Compact(ctx, request)
			return err
		})
		if result == nil {
			return err
		}
		a.outputs = append(a.outputs, result.Transcript)
		a.tokensAfter += result.TokensAfter
		a.count(string(result.Status), result.TokensBefore-result.TokensAfter, result.LLMNeeded)
		switch {
		case result.Retryable:
			a.next.Redo = true
			a.next.Attempt = max(a.next.Attempt, result.Attempt+1)
		case llmFailed(result):
			a.next.Redo = true
			a.next.Generation = t.Generation + 1 // the result is final, so only a new job id can do better
		case result.Code() == string(events.NoSummarizer):
			a.next.Model = &r.Model
		}

		// A result from before this run cost this run nothing, and says nothing of the LLM's health now.
		if result.StoredAt.Before(r.started) {
			if SummaryFailed(result) {
				return errStale
			}
			return err
		}
		a.calls += result.LLMCalls
		a.tokensSpent += result.LLMInputTokens + result.LLMOutputTokens
		if outage := r.spend.observe(result); outage != nil {
			r.stop(outage)
		}
		return err
	})
	return a, err
}

// submit queues a task's jobs without waiting for their results.
func (r *run) submit(ctx context.Context, t *task) error {
	return t.each(func(request client.Request) error {
		return r.retryWhileFull(ctx, func() error {
			_, err := r.Client.Submit(ctx, request)
			return err
		})
	})
}

// retryWhileFull repeats a submission for as long as the queue has no room for it.
func (r *run) retryWhileFull(ctx context.Context, submit func() error) error {
	return backoff.Retry(func() error {
		err := submit()
		if !errors.Is(err, queue.ErrFull) {
			return backoff.Permanent(err)
		}
		r.warnFull.Do(func() { r.Log.Warn("waiting for room on the server", "cause", err) })
		return err
	}, queue.Pauses(ctx, 50*time.Millisecond, 3*time.Second))
}
