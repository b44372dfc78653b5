package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
)

// phaseWatcher calls a function as each phase begins.
type phaseWatcher struct {
	noop.Tracer
	begins func(phase string)
}

func (w phaseWatcher) Start(
	ctx context.Context, name string, _ ...trace.SpanStartOption,
) (context.Context, trace.Span) {
	w.begins(name)
	return ctx, noop.Span{}
}

func TestAStoppedJobReturnsTheCauseAndBeginsNoFurtherWork(t *testing.T) {
	t.Parallel()
	request := &events.Request{Transcript: Render("chat", User("Go."), Talk("a", 30, 60), Work("b", 30, 200))}
	request.Threshold = 1500
	request.Options.Fallback = events.FallbackDigest
	errStopped := errors.New("stopped")
	for _, last := range []string{"estimate", "prune_skills", "dedupe", "prune_outputs", "digest", "validate"} {
		ctx, stop := context.WithCancelCause(t.Context())
		var begun []string
		watcher := phaseWatcher{begins: func(phase string) {
			begun = append(begun, phase)
			if phase == last {
				stop(errStopped)
			}
		}}
		result, err := pipeline.Compact(ctx, request, pipeline.Config{Tracer: watcher})
		stop(nil)
		if result != nil || !errors.Is(err, errStopped) || slices.Index(begun, last) != len(begun)-1 {
			t.Errorf("stopped in %s: began %v, and ended with %v", last, begun, err)
		}
	}
}

func TestMemoryForCountsPartsButNotTextThatLooksLikeThem(t *testing.T) {
	t.Parallel()
	parts := "[" + strings.Repeat("{},", 100_000) + "{}]"
	timesItsSize := func(content string) int64 {
		data := []byte(`[{"role":"user","content":` + content + `}]`)
		return pipeline.MemoryFor(data) / int64(len(data))
	}
	if asParts, asText := timesItsSize(parts), timesItsSize(JSON(parts)); asParts < 150 || asText > 6 {
		t.Errorf("%d times the size as parts, and %d as text", asParts, asText)
	}
}
