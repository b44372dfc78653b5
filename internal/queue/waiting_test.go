package queue

import (
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestABatchThatWaitsIsToldWhy(t *testing.T) {
	t.Parallel()
	queue := func(stage events.Stage) func(fixture) {
		return func(f fixture) { f.put(testJob.WorkSubject(stage, events.Batch), first, []byte("job")) }
	}
	pause := func(tenant string) func(fixture) {
		return func(f fixture) { f.store.shares.paused.Store(&[]string{tenant}) }
	}
	for name, c := range map[string]struct {
		arrange func(fixture)
		want    string
	}{
		"its results take the room":  {pause("acme"), "COMPACT_RESULT is over 80% full"},
		"another tenant's do":        {pause("globex"), ""},
		"nobody takes the pre-pass":  {queue(events.PrePass), "in the stage " + events.PrePass.Name()},
		"nobody takes the summaries": {queue(events.Summarize), "in the stage " + events.Summarize.Name()},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Settings{})
			c.arrange(f)
			why := f.conn.WhyBatchWaits(t.Context(), "acme")
			Has(t, why, c.want)
			Equal(t, "that there is a reason", why != "", c.want != "")
		})
	}
	Has(t, emptyServer(t).WhyBatchWaits(t.Context(), "acme"), "no worker answers")
}
