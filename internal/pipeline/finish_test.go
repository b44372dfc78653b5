package pipeline

import (
	"testing"

	"github.com/compactd/compactd/internal/events"
	kit "github.com/compactd/compactd/internal/testkit"
)

func TestAnOutputThatBreaksAPromiseIsWithheld(t *testing.T) {
	t.Parallel()
	body := kit.Render("chat", kit.System("Be careful."), kit.User("Go."), kit.Work("a", 3, 100))
	c := newCompaction(&events.Request{Transcript: body, Threshold: 200}, Config{})
	kit.Must(t, c.read(t.Context()))
	c.runPrePass(t.Context())
	damaged := c.session.Transcript
	damaged.Replace(damaged.Blocks[0], "Be bold.")

	result := c.finish(t.Context())
	kit.Equal(t, "status", result.Status, events.Failed)
	kit.Equal(t, "transcript", string(result.Transcript), "")
	kit.Has(t, result.Reason, "promise_broken", "text of message 1")
}
