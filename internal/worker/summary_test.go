package worker_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestACallersSummaryPassesTheSameChecksAndCostsTheFleetNothing(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	model := NewLLM(t, nil)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, model, llm.Config{})})
	c := rig.Client(t, url)
	for text, want := range map[string]events.Code{
		"":                                      events.NoSummarizer,
		"## Goal\nGo.\n## Done\nCALLERS-WORDS":  "",
		"I'm sorry, but I can't. CALLERS-WORDS": events.LLMRefused,
		"On it. CALLERS-WORDS":                  events.LLMBadOutput,
	} {
		request := needsSummary("a")
		request.Options.Summarizer = client.SummarizerCaller
		request.Options.Fallback = client.FallbackDigest
		request.Summary = text
		result, err := c.Compact(rig.Context(t), request)
		Must(t, err)
		Equal(t, "the failure of "+text, events.CodeOf(result.LLMError), want)
		Equal(t, "it is used", strings.Contains(string(result.Transcript), "CALLERS-WORDS"), want == "")
		Equal(t, "the caller is asked", result.SummaryNeeded != nil, text == "")
	}
	Equal(t, "requests to the fleet's model", len(model.Requests()), 0)
}
