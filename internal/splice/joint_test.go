package splice_test

import (
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/splice"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func row(role, text string) string { return `{"role":"` + role + `","content":"` + text + `"}` }

func markedRow(role, text string) string {
	return `{"role":"` + role + `","content":[{"type":"text","text":"` + text +
		`","cache_control":{"type":"ephemeral"}}]}`
}

func request(rows ...string) string {
	return `{"system":"s","messages":[` + strings.Join(rows, ",") + `]}`
}

func parsed(t *testing.T, body string) *transcript.Transcript {
	t.Helper()
	whole, err := transcript.Parse([]byte(body), "")
	Must(t, err)
	whole.Measure()
	return whole
}

// jointOf puts the older rows in the place of a body's first ones, and keeps its system rows.
func jointOf(t *testing.T, body string, covers int, older ...string) splice.Joint {
	t.Helper()
	whole := parsed(t, body)
	joint := splice.Joint{
		Whole:  whole,
		Covers: covers,
		Prompt: transcript.RawRows(whole.Rows[:whole.PromptRows()]),
		Newer:  transcript.RawRows(whole.Rows[covers:]),
	}
	for _, text := range older {
		joint.Older = append(joint.Older, rawjson.Value(text))
	}
	return joint
}

func TestAJointsBodyHasTheMarksOfTheAgentsNewestRequest(t *testing.T) {
	t.Parallel()
	ask, reply, next, short := row("user", "a"), row("assistant", "b"), row("user", "c"), row("user", "short")
	for rule, c := range map[string]struct {
		whole, want string
		covers      int
	}{
		"with no mark, none is added": {request(ask, reply, next), request(short, reply, next), 1},
		"a replaced row's mark moves": {
			request(markedRow("user", "a"), reply, next), request(markedRow("user", "short"), reply, next), 1,
		},
		"several become one": {
			request(markedRow("user", "a"), reply, markedRow("user", "c")), request(markedRow("user", "short")), 3,
		},
		"a newer row keeps its own": {
			request(ask, markedRow("assistant", "b")), request(short, markedRow("assistant", "b")), 1,
		},
		"so does a system row": {
			"[" + markedRow("system", "s") + "," + ask + "]", "[" + markedRow("system", "s") + "," + short + "]", 2,
		},
	} {
		joint := jointOf(t, c.whole, c.covers, short)
		Equal(t, rule, string(joint.Body()), c.want)
		Equal(t, rule+", the stored row", string(joint.Older[0]), short)
	}
}

func TestAJointReplacesTheSystemPromptOnlyIfItHasOne(t *testing.T) {
	t.Parallel()
	const body = `{"model":"m", "system":"old", "messages":[{"role":"user","content":"long"}], "top_p":1.0}`
	joint := jointOf(t, body, 1, row("user", "short"))
	Equal(t, "with none", string(joint.Body()), strings.Replace(body, "long", "short", 1))
	joint.System = rawjson.Quote("new")
	Equal(t, "with one", string(joint.Body()), strings.NewReplacer("long", "short", "old", "new").Replace(body))
}

func TestASeamIsMendedOnlyWhereTheAgentsOwnRowsDidNotMeetSo(t *testing.T) {
	t.Parallel()
	ask, reply, note := row("user", "ask"), row("assistant", "reply"), row("system", "note")
	next, todos := row("user", "next"), row("user", "todos")
	for rule, c := range map[string]struct {
		whole  string
		covers int
		older  []string
		isSeam bool
		want   string
	}{
		"the same roles meet as before": {
			request(ask, reply, next), 2, []string{ask, reply}, false, request(ask, reply, next),
		},
		"the agent's own two user rows stay apart": {request(ask, next), 1, []string{ask}, false, request(ask, next)},
		"the todos join the user's next message": {
			request(ask, reply, next), 2, []string{ask, reply, todos}, true,
			request(ask, reply, row("user", `todos\n\nnext`)),
		},
		"a system row moves past the next user row": {
			request(ask, note, next), 2, []string{ask, note}, true, request(row("user", `ask\n\nnext`), note),
		},
		"nothing is newer": {request(ask, reply), 2, []string{ask, reply, todos}, false, request(ask, reply, todos)},
		"nothing is older": {request(ask, reply), 0, nil, false, request(ask, reply)},
	} {
		joint := jointOf(t, c.whole, c.covers, c.older...)
		joined := parsed(t, string(joint.Body()))
		layout := joint.Layout(joined)
		Equal(t, rule+", is a seam", layout.Seam != nil, c.isSeam)
		Equal(t, rule, string(joined.Edit().Encode(layout)), c.want)
	}
}

func TestTheSeamIsCountedFromTheEndOfTheSystemRows(t *testing.T) {
	t.Parallel()
	whole := Render("chat", System("Help."), User("Go."), Say("Done."), User("Next."))
	joint := jointOf(t, string(whole), 3, row("user", "handoff"))
	Equal(t, "the seam", joint.Layout(parsed(t, string(joint.Body()))).Seam.Blocks[0].Text(), "Next.")
}
