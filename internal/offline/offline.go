// Package offline runs the pipeline in this process with no queue and no model,
// to say what a compaction would do and cost.
package offline

import (
	"context"
	"errors"
	"strings"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/pipeline"
	"github.com/compactd/compactd/internal/summary"
)

// Compact returns the result that a worker with no model would give, but with whether a model
// would be asked if it had one, and about how many tokens that would cost. A failed job is an error.
func Compact(ctx context.Context, request client.Request) (result *events.Result, llmTokens int, err error) {
	var cost meter
	result, err = cost.compact(ctx, request)
	return result, cost.tokens, err
}

func (m *meter) compact(ctx context.Context, request client.Request) (*events.Result, error) {
	event, err := eventOf(request)
	if err != nil {
		return nil, err
	}
	withModel := pipeline.Plan(ctx, event, pipeline.Config{Summarizer: m})
	withModel.Summarize(ctx)
	result, err := pipeline.Compact(ctx, event, pipeline.Config{})
	if err != nil {
		return nil, err
	}
	result.LLMNeeded = withModel.NeedsSummary()
	if result.Status == events.Failed {
		_, sentence, _ := strings.Cut(result.Reason, ": ")
		err = errors.New(sentence)
	}
	return result, err
}

// eventOf returns the event that a worker would get for a request.
func eventOf(request client.Request) (*events.Request, error) {
	body, err := request.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return events.Msgpack.DecodeRequest(body)
}

// meter is a summarizer that adds up what each summary would cost, and writes none.
type meter struct {
	// tokens counts what a worker's model would read and write, and output only what it would write.
	tokens, output int
}

func (m *meter) Summarize(_ context.Context, request summary.Request) (summary.Response, error) {
	m.tokens += llm.Cost(request)
	m.output += min(request.Budget, summary.MaxBudget)
	return summary.Response{}, events.Fail(events.NoSummarizer, "no model is called offline")
}
