package splice_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/splice"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// resultFor describes a compaction that turned sent into output.
func resultFor(t *testing.T, sent, output []byte) splice.Compacted {
	t.Helper()
	parsed, err := transcript.Parse(sent, "")
	Must(t, err)
	parsed.Measure()
	count := len(parsed.Rows)
	return splice.Compacted{
		Output:      output,
		Format:      parsed.Format,
		Messages:    count,
		Fingerprint: parsed.Fingerprint(count),
	}
}

func TestJoinReplacesOnlyTheMessagesThatWereSent(t *testing.T) {
	t.Parallel()
	for _, format := range Formats() {
		sent := Render(format, User("Go."), Say("Long."))
		output := Render(format, User("Go."), Say("Short."))
		longer := Continue(format, sent, "n", User("More."))
		for _, c := range []struct {
			rule            string
			output, current []byte
			want            string
			err             error
		}{
			{"nothing new", output, sent, "Go.\nShort.", nil},
			{"new messages follow", output, longer, "Go.\nShort.\nMore.", nil},
			{"no output", nil, longer, "Go.\nLong.\nMore.", nil},
			{"a message was edited", output, Render(format, User("Stop."), Say("Long.")), "", splice.ErrChanged},
			{"a message was removed", output, Render(format, User("Go.")), "", splice.ErrChanged},
		} {
			joined, err := resultFor(t, sent, c.output).Join(c.current)
			if !errors.Is(err, c.err) {
				t.Fatalf("%s, %s: got %v, want %v", format, c.rule, err, c.err)
			}
			if err == nil {
				Equal(t, format+", "+c.rule, Read(joined).Text(), c.want)
			}
		}
	}
}

func TestJoinDropsNewSignedThinkingUnlessToldToKeepIt(t *testing.T) {
	t.Parallel()
	sent := Render("anthropic", System("Help."), User("Long."))
	result := resultFor(t, sent, Render("anthropic", System("Help."), User("Short.")))
	for keep, want := range map[bool]string{false: "Done.", true: "Hmm.\nDone."} {
		result.KeepThinking = keep
		joined, err := result.Join(Continue("anthropic", sent, "n", Say("Done.").Thinking("Hmm.")))
		Must(t, err)
		Equal(t, "new turn", Read(joined).Text("reasoning", "assistant"), want)
	}
}

func TestJoinMovesTheLastCacheMarkOfTheReplacedTurnsAndAddsNone(t *testing.T) {
	t.Parallel()
	marked := func(role string, texts ...string) any {
		var parts []any
		for _, text := range texts {
			parts = append(parts, Object("type", "text", "text", text, "cache_control", Object("type", "ephemeral")))
		}
		return Object("role", role, "content", parts)
	}
	body := func(rows ...any) []byte { return []byte(JSON(Object("system", "Help.", "messages", rows))) }
	sent := marked("user", "long")
	result := resultFor(t, body(sent), body(marked("user", "a", "b", "c")))
	joined, err := result.Join(body(sent, marked("assistant", "d", "e")))
	Must(t, err)
	Equal(t, "marks", strings.Count(string(joined), "ephemeral"), 3)
	Has(t, string(joined), `{"text":"b","type":"text"},{"text":"c","type":"text","cache_control":`)
}

func TestASystemRowAtTheSeamMovesToALegalPlace(t *testing.T) {
	t.Parallel()
	const ask, note = `{"role":"user","content":"Go."}`, `{"role":"system","content":"Note."}`
	const reply = `{"role":"assistant","content":"Done."}`
	body := func(rows ...string) []byte {
		return []byte(`{"system":"s","messages":[` + strings.Join(rows, ",") + `]}`)
	}
	result := resultFor(t, body(ask, note, reply, ask), body(ask, note))
	joined, err := result.Join(body(ask, note, reply, ask, note, reply))
	Must(t, err)
	Equal(t, "joined", string(joined), string(body(ask, `{"role":"system","content":"Note.\n\nNote."}`, reply)))
}
