package pipeline

import (
	"strings"
	"testing"

	"go.opentelemetry.io/otel/trace/noop"

	"github.com/compactd/compactd/internal/events"
	kit "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestAnOutputThatBreaksAPromiseIsWithheld(t *testing.T) {
	t.Parallel()
	body := kit.Render("chat", kit.System("Be careful."), kit.User("Go."), kit.Skill("doc", 50), kit.Say("Hello."), kit.User("More."),
		kit.Todos("Ship", "pending"), kit.Do(kit.Call{Tool: "pay", Args: "{}", Waiting: true}))
	for want, sabotage := range map[string]func(j *job, blocks []*transcript.Block){
		"a call without its result": func(j *job, b []*transcript.Block) { j.t.Remove(b[3]) },
		"text of message 1":         func(j *job, b []*transcript.Block) { j.t.Replace(b[0], "Be bold.") },
		"text of message 5":         func(j *job, b []*transcript.Block) { j.t.Replace(b[4], "Bye.") },
		"lost the call":             func(j *job, b []*transcript.Block) { j.t.Remove(b[len(b)-1]) },
		"left no marker":            func(j *job, b []*transcript.Block) { j.t.Replace(b[3], "[cleared]") },
	} {
		j := &job{Config: Config{Tracer: noop.NewTracerProvider().Tracer("")}, request: &events.Request{Transcript: body, Threshold: 10}, result: events.NewResult()}
		kit.Must(t, j.open(t.Context()))
		sabotage(j, j.t.Blocks)
		result := j.finish(t.Context())
		if result.Status != events.Failed || result.Transcript != nil || !strings.Contains(result.Reason, want) {
			t.Errorf("want a failure about %q, got %s: %s", want, result.Status, result.Reason)
		}
	}
}
