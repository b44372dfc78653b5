package pipeline_test

import (
	"testing"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline"
	. "github.com/compactd/compactd/internal/testkit"
)

// mustNotBreak requires that a readable transcript never ends in a broken promise.
func mustNotBreak(t *testing.T, body []byte, threshold uint16) {
	t.Helper()
	request := &events.Request{Transcript: body, Threshold: int(threshold%1500) + 1}
	result, err := pipeline.Compact(t.Context(), request, pipeline.Config{Summarizer: fixedSummary{}})
	Must(t, err)
	if events.CodeOf(result.Reason) == events.PromiseBroken || result.TokensAfter > result.TokensBefore {
		t.Fatalf("%s\n%s", result.Reason, body)
	}
}

// FuzzTranscript varies the structure.
func FuzzTranscript(f *testing.F) {
	for _, format := range Formats() {
		f.Add(Render(format, opening(), Skill("doc", 60), plan(), thoughtful(2, 20, 60), Talk("t", 2, 60)), uint16(400))
		f.Add(Render(format, Work("a", 2, 90), Do(Call{Tool: "f", Args: "{}", Waiting: true})), uint16(120))
	}
	f.Fuzz(mustNotBreak)
}

// FuzzText varies what the readers of handoffs, snapshots, markers, todos and commands are given.
func FuzzText(f *testing.F) {
	snapshot := snapshotStart + "\n- [ ] 1. Ship (pending)\n" + reloadHeading + "\n" + snapshotEnd
	f.Add(
		handoffStart+"\nx\n## Pruned Skills\n"+marker("a")+"\n"+handoffEnd+"\n\nGo.\n\n"+snapshot,
		"cat 'a b/SKILL.md' | head",
		"1. [pending] x",
		uint16(500),
	)
	f.Add("<command-name>/x</command-name>", "doc", `{"error":"x","exit_code":1}`, uint16(900))
	f.Fuzz(func(t *testing.T, said, argument, result string, threshold uint16) {
		mustNotBreak(
			t,
			Render(
				Formats()[threshold%3],
				User(said+"."),
				Tool("skill_view", result+Prose("s", 80), "name", argument),
				Tool(
					"bash",
					result+Prose("b", 80),
					"command",
					argument,
				),
				Tool("TodoWrite", "ok", "todos", result),
				Todos(argument, "pending"),
				Talk("t", 2, 200),
				Say("Ok."),
				User(said+"."),
				Work("a", 3, 150),
			),
			threshold,
		)
	})
}
