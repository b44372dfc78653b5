package batch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/atomicfile"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/offline"
	"github.com/compactd/compactd/internal/saved"
)

// task is one file that is left to do.
type task struct {
	entry
	file        *saved.File
	transcripts [][]byte
	requests    []client.Request
	// stale counts the old failures that this run has gone past.
	stale int
}

func (r *run) do(ctx context.Context, path string) (outcome, error) {
	t, err := r.plan(ctx, path)
	switch {
	case err != nil:
		return outcome{}, err
	case t.file == nil:
		return outcome{label: AlreadyDone, over: t.Status == string(client.StatusOverThreshold)}, nil
	case r.Mode == Cancel:
		return outcome{label: Withdrawn}, t.each(func(request client.Request) error { return r.Withdraw(ctx, request.JobID) })
	}

	var expected outcome
	if r.Mode == DryRun || r.MaxLLMTokens > 0 {
		if expected, err = t.forecast(ctx); err != nil || r.Mode == DryRun {
			return expected, err
		}
		if expected.tokensSpent > 0 && r.paidFor(ctx, t) {
			expected.tokensSpent = 0
		}
	}
	switch {
	case !r.spend.reserve(expected.tokensSpent):
		return outcome{label: OverCap}, nil
	case r.Mode == Detach:
		return outcome{label: Submitted}, t.each(func(request client.Request) error {
			return whenThereIsRoom(ctx, func() error { _, err := r.Client.Submit(ctx, request); return err })
		})
	}
	o, err := r.collect(ctx, t)
	r.spend.correct(expected.tokensSpent, o.tokensSpent)
	return o, err
}

// plan reads a file and consults the journal. A task with no file is already done.
func (r *run) plan(ctx context.Context, path string) (*task, error) {
	in, err := os.Open(filepath.Join(r.Dir, path))
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer in.Close()
	data, err := saved.ReadAll(in)
	if err != nil {
		return nil, err
	}

	t := &task{entry: entry{Path: filepath.ToSlash(path), Key: fmt.Sprintf("%.12x%.12s", sha256.Sum256(data), r.settings), Attempt: 1}}
	if earlier := r.journal.earlier[t.Path]; earlier.Key == t.Key {
		t.entry = earlier
		output, err := os.Stat(filepath.Join(r.Out, path))
		switch {
		case earlier.Redo:
		case err == nil && output.Size() == earlier.Size && (earlier.Model == nil || *earlier.Model == r.Model):
			return t, nil
		case earlier.Status == string(client.StatusOverThreshold):
			t.Generation++ // or the stored result would only come back
		}
	}
	if t.file, err = saved.Parse(data); err != nil {
		return nil, err
	}
	t.transcripts = t.file.Transcripts
	if r.FromOriginals {
		if t.transcripts, _, err = Originals(ctx, r.Client, t.transcripts); err != nil {
			return nil, err
		}
	}
	r.name(t)
	return t, nil
}

// name makes the task's requests, for its attempt and generation.
func (r *run) name(t *task) {
	t.requests = nil
	for _, transcript := range t.transcripts {
		request := r.Request
		request.Transcript, request.Attempt = transcript, t.Attempt
		request.SessionID = t.Path[max(0, len(t.Path)-events.MaxLabelBytes):]
		request.JobID = fmt.Sprintf("%.32s-%.6x-%d", request.Digest(), sha256.Sum256([]byte(t.Path+r.Model)), t.Generation)
		t.requests = append(t.requests, request)
	}
}

// paidFor reports whether an earlier run has queued the task, or had it answered.
func (r *run) paidFor(ctx context.Context, t *task) bool {
	return nil == t.each(func(request client.Request) error {
		result, err := r.Client.Result(ctx, client.Job{ID: request.JobID, Attempt: request.Attempt})
		switch {
		case errors.Is(err, client.ErrNotReady):
			return nil
		case err == nil && llmFailed(result):
			return errStale
		}
		return err
	})
}

// errStale is a failure that was stored before this run, and may well be mended by now.
var errStale = errors.New("an earlier run's failure")

func (t *task) each(do func(client.Request) error) error {
	for i, request := range t.requests {
		if err := do(request); err != nil && len(t.requests) > 1 {
			return fmt.Errorf("session %d: %w", i+1, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// forecast runs the pre-pass here, to learn what the file would cost.
func (t *task) forecast(ctx context.Context) (o outcome, err error) {
	err = t.each(func(request client.Request) error {
		result, cost, err := offline.Compact(ctx, request)
		if err == nil && result.LLMNeeded {
			o.label, o.calls, o.tokensSpent = NeedsLLM, o.calls+1, o.tokensSpent+cost
		} else if err == nil {
			o.count(result.Status, result.TokensBefore-result.TokensAfter, false)
		}
		return err
	})
	return o, err
}

// count adds one transcript. A file is labelled by the gravest status in it.
func (o *outcome) count(status string, saved int, llmNeeded bool) {
	gravity := []string{events.Unchanged, events.Pruned, events.Summarized, events.Digested, events.OverThreshold, NeedsLLM, events.Failed}
	if slices.Index(gravity, status) > slices.Index(gravity, o.label) {
		o.label = status
	}
	if o.saved += saved; status == events.Pruned && !llmNeeded {
		o.avoided++
	}
}

func (r *run) collect(ctx context.Context, t *task) (o outcome, err error) {
	var outputs [][]byte
	next := entry{Path: t.Path, Key: t.Key, Attempt: t.Attempt, Generation: t.Generation}
	err = t.each(func(request client.Request) (err error) {
		var result *client.Result
		err = whenThereIsRoom(ctx, func() (err error) { result, err = r.Client.Compact(ctx, request); return err })
		if result == nil {
			return err
		}
		outputs = append(outputs, result.Transcript)
		o.count(string(result.Status), result.TokensBefore-result.TokensAfter, result.LLMNeeded)
		switch {
		case result.Retryable:
			next.Redo, next.Attempt = true, max(next.Attempt, result.Attempt+1)
		case llmFailed(result):
			next.Redo, next.Generation = true, t.Generation+1 // the result is final, so only a new job can do better
		case result.Code() == string(events.NoSummarizer):
			next.Model = &r.Model
		}
		if result.StoredAt.Before(r.started) {
			if result.Retryable || llmFailed(result) {
				return errStale
			}
			return err
		}
		o.calls, o.tokensSpent = o.calls+result.LLMCalls, o.tokensSpent+result.LLMInputTokens+result.LLMOutputTokens
		if outage := r.spend.observe(result); outage != nil {
			r.stop(outage)
		}
		return err
	})
	// The bound is for a server whose clock is behind, which makes every failure look old.
	if t.stale++; errors.Is(err, errStale) && t.stale <= 3 {
		t.Attempt, t.Generation = next.Attempt, next.Generation
		r.name(t)
		return r.collect(ctx, t)
	} else if errors.Is(err, errStale) {
		r.stop(errors.New("the LLM keeps failing, and the server's clock is behind this machine's"))
	}
	if next.Status = o.label; err != nil {
		if next.Redo {
			err = errors.Join(err, r.journal.add(next))
		}
		return outcome{calls: o.calls, tokensSpent: o.tokensSpent}, err
	}
	output := t.file.Output(outputs)
	if err := atomicfile.Write(filepath.Join(r.Out, t.Path), output); err != nil {
		return o, err
	}
	next.Size, o.over = int64(len(output)), o.label == events.OverThreshold
	return o, r.journal.add(next)
}

func whenThereIsRoom(ctx context.Context, submit func() error) error {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMaxInterval(3*time.Second), backoff.WithMaxElapsedTime(0))
	return backoff.Retry(func() error {
		err := submit()
		if err != nil && !errors.Is(err, client.ErrQueueFull) {
			return backoff.Permanent(err)
		}
		return err
	}, backoff.WithContext(pauses, ctx))
}
