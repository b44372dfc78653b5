package pipeline

import (
	"testing"

	"github.com/compactd/compactd/internal/events"
	kit "github.com/compactd/compactd/internal/testkit"
)

func TestAnOutputThatBreaksAPromiseIsWithheld(t *testing.T) {
	t.Parallel()
	body := kit.Render("chat", kit.System(kit.Prose("rules", 90)), kit.User("Go."), kit.Work("a", 3, 100))
	c := newCompaction(&events.Request{Transcript: body, Threshold: 200}, Config{})
	kit.Must(t, c.read(t.Context()))
	c.runPrePass(t.Context())
	c.draft.Stub(c.session.Transcript.Blocks[0], "") // as a phase with a bug might

	result := c.finish(t.Context())
	kit.Equal(t, "status", result.Status, events.Failed)
	kit.Equal(t, "transcript", string(result.Transcript), "")
	kit.Has(t, result.Reason, "promise_broken", "text of message 1")
}
