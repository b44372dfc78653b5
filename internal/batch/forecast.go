package batch

import (
	"context"
	"errors"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/offline"
)

// forecast runs the pre-pass in this process, to learn what the file would cost.
func (t *task) forecast(ctx context.Context) (o outcome, err error) {
	err = t.each(func(request client.Request) error {
		result, cost, err := offline.Compact(ctx, request)
		if err != nil {
			return err
		}
		if !result.LLMNeeded {
			o.count(result.Status, result.TokensBefore-result.TokensAfter, false)
			return nil
		}
		o.label = NeedsLLM
		o.calls++
		o.tokensSpent += cost
		return nil
	})
	return o, err
}

// expectedCost returns the LLM tokens to reserve for a task. A run with no cap reserves none.
func (r *run) expectedCost(ctx context.Context, t *task) (int, error) {
	if r.MaxLLMTokens <= 0 {
		return 0, nil
	}
	expected, err := t.forecast(ctx)
	if err != nil || expected.tokensSpent == 0 || r.paidFor(ctx, t) {
		return 0, err
	}
	return expected.tokensSpent, nil
}

// paidFor reports whether an earlier run has queued the task, or had it answered.
func (r *run) paidFor(ctx context.Context, t *task) bool {
	for _, request := range t.requests {
		result, err := r.Client.Result(ctx, client.Job{ID: request.JobID, Attempt: request.Attempt})
		queued := errors.Is(err, client.ErrNotReady)
		answered := err == nil && !llmFailed(result)
		if !queued && !answered {
			return false
		}
	}
	return true
}
