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
	event := eventOf(request)
	if err := event.Validate(); err != nil {
		return nil, errors.New(events.AsFailure(err, events.InvalidEvent).Message)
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

// eventOf returns the event that the client would send for a request. A test keeps the two equal.
func eventOf(request client.Request) *events.Request {
	event := &events.Request{
		Version:        events.Version,
		Transcript:     request.Transcript,
		Threshold:      request.Threshold,
		Target:         request.Target,
		Format:         request.Format,
		SessionID:      request.SessionID,
		AgentID:        request.AgentID,
		BatchID:        request.BatchID,
		ReportedTokens: request.ReportedTokens,
		OverheadTokens: request.OverheadTokens,
		Attempt:        max(1, request.Attempt),
		Deadline:       events.At(request.Deadline),
		Options:        events.Options(request.Options),
		Summary:        request.Summary,
	}
	if request.Todos != nil { // an empty list means that nothing is open, and nil that the transcript should be read
		event.Todos = make([]events.Todo, len(request.Todos))
	}
	for i, todo := range request.Todos {
		event.Todos[i] = events.Todo{ID: events.TodoID(todo.ID), Content: todo.Content, Status: todo.Status}
	}
	return event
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
