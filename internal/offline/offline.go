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

// Compact returns the result that a worker with no model would give, and about
// how many tokens a summary would cost if one is needed. A failed job is an error.
func Compact(ctx context.Context, request client.Request) (result *events.Result, llmTokens int, err error) {
	body, err := request.MarshalBinary()
	if err != nil {
		return nil, 0, err
	}
	event, err := events.Msgpack.DecodeRequest(body)
	if err != nil {
		return nil, 0, err
	}
	var cost meter
	if result, err = pipeline.Compact(ctx, event, pipeline.Config{Summarizer: &cost}); err == nil && result.Status == events.Failed {
		_, sentence, _ := strings.Cut(result.Reason, ": ")
		err = errors.New(sentence)
	}
	return result, int(cost), err
}

// meter is a summarizer that only notes the price.
type meter int

func (m *meter) Summarize(_ context.Context, material summary.Request) (summary.Response, error) {
	*m += meter(llm.Cost(material))
	return summary.Response{}, events.Fail(events.NoSummarizer, "no model is called offline")
}
