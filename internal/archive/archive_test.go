package archive_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/archive"
	"github.com/compactd/compactd/internal/offline"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

// memory is an archive that notes what was renewed.
type memory struct {
	pieces  map[string]archive.Piece
	renewed map[string]bool
}

func newMemory() *memory {
	return &memory{pieces: map[string]archive.Piece{}, renewed: map[string]bool{}}
}

func (m *memory) Get(_ context.Context, id string) (archive.Piece, error) {
	if data, ok := m.pieces[id]; ok {
		return data, nil
	}
	return archive.Piece{}, archive.ErrExpired
}

func (m *memory) Put(_ context.Context, id string, data archive.Piece) error {
	m.pieces[id] = data
	return nil
}

func (m *memory) Renew(ctx context.Context, id string, _ time.Time) (time.Time, error) {
	m.renewed[id] = true
	_, err := m.Get(ctx, id)
	return time.Now(), err
}

func (m *memory) compact(t *testing.T, input []byte) []byte {
	t.Helper()
	request := client.Request{Transcript: input, Threshold: 3000, Options: client.Options{Archive: true}}
	result, _, err := offline.Compact(t.Context(), request)
	Must(t, err)
	Must(t, archive.Save(t.Context(), m, transcript.Format(result.Format), input, result.Transcript))
	return result.Transcript
}

const id = "123456789012345678"

func TestReferencesAreReadAsStubsWriteThem(t *testing.T) {
	for text, want := range map[string]archive.Ref{
		id + ":12":    {ID: id, From: 12, To: 12},
		id + ":12-15": {ID: id, From: 12, To: 15},
		id + ":12.2":  {ID: id, From: 12, To: 12, Result: 2},
	} {
		for _, spelling := range []string{text, " recall " + text + "\n"} {
			got, err := archive.ParseRef(spelling)
			Must(t, err)
			Equal(t, spelling, got, want)
		}
		Equal(t, "written", want.String(), text)
	}
	for _, text := range []string{"", id, "123:1", id + ":0", id + ":5-4", id + ":1.0", id + ":1-2.1", id + ":1.>"} {
		_, err := archive.ParseRef(text)
		Equal(t, text+" is refused", errors.Is(err, archive.ErrBadRef), true)
	}
}

func TestRecallReturnsAResultBareAndMessagesLabelled(t *testing.T) {
	store := newMemory()
	input := Render("anthropic", User("Go."), Do(Calling("ls", "one"), Calling("cat", "two")), Say("Done."))
	store.pieces[id] = archive.Piece{Data: input}
	for _, c := range []struct {
		ref, want string
		err       error
	}{
		{ref: id + ":1", want: "[message 1: user]\nGo.\n"},
		{ref: id + ":3.2", want: "two"},
		{ref: id + ":3-4", want: "[message 3: result]\none\n[message 3: result]\ntwo\n" +
			"[message 4: assistant]\nDone.\n"},
		{ref: id + ":3.3", err: archive.ErrBadRef},
		{ref: id + ":4-5", err: archive.ErrBadRef},
		{ref: "000000000000000000:1", err: archive.ErrExpired},
	} {
		ref, err := archive.ParseRef(c.ref)
		Must(t, err)
		got, err := archive.Recall(t.Context(), store, ref)
		Equal(t, c.ref, got, c.want)
		Equal(t, c.ref+" has the right error", errors.Is(err, c.err), true)
	}
}

func TestAPageCountsCharactersNotBytes(t *testing.T) {
	for _, c := range []struct {
		offset, limit int
		page          string
		more          int
	}{
		{offset: 0, limit: 2, page: "aé", more: 2},
		{offset: 2, limit: 1, page: "日", more: 1},
		{offset: 2, limit: 9, page: "日本"},
		{offset: 9, limit: 1},
	} {
		page, more := archive.Page("aé日本", c.offset, c.limit)
		Equal(t, "page", page, c.page)
		Equal(t, "more", more, c.more)
	}
}

func TestRestoreUndoesEveryCompactionAndKeepsLaterMessages(t *testing.T) {
	for _, format := range Formats() {
		t.Run(format, func(t *testing.T) {
			store := newMemory()
			first := Render(format, User("Go."), Todos("Ship", "pending"), Work("a", 9, 500))
			twice := store.compact(t, Continue(format, store.compact(t, first), "b", Work("b", 9, 500)))
			Equal(t, "the second compaction renews the first's input", store.renewed[archive.ID(first)], true)

			restored, err := archive.Restore(t.Context(), store, Continue(format, twice, "l", Say("Later.")))
			Must(t, err)
			want := Continue(format, Continue(format, first, "b", Work("b", 9, 500)), "l", Say("Later."))
			Equal(t, "the original is back", Read(restored).Text() == Read(want).Text(), true)
		})
	}
}

func TestRestoreSaysWhyItCannot(t *testing.T) {
	store := newMemory()
	original := Render("chat", User("Go."), Say("Sure."), User("Now."), Work("a", 9, 500))
	compacted := store.compact(t, original)
	for _, c := range []struct {
		store      *memory
		transcript []byte
		want       error
	}{
		{store, original, archive.ErrNotArchived},
		{store, bytes.Replace(compacted, []byte("Sure."), []byte("No."), 1), archive.ErrEdited},
		{newMemory(), compacted, archive.ErrExpired},
	} {
		if _, err := archive.Restore(t.Context(), c.store, c.transcript); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

func TestAnArchiveOfAShapeThatIsNowRefusedStillOpens(t *testing.T) {
	t.Parallel()
	// A body that names a conversation was once compacted like any other.
	inConversation := func(body []byte) []byte { return append([]byte(`{"conversation":"c",`), body[1:]...) }
	m := newMemory()
	input := Render("responses", User("Go."), Work("w", 20, 300))
	output := m.compact(t, input)
	m.pieces[archive.ID(input)] = archive.Piece{Data: inConversation(input)}

	restored, err := archive.Restore(t.Context(), m, inConversation(output))
	Must(t, err)
	Equal(t, "restored", string(restored), string(inConversation(input)))
	text, err := archive.Recall(t.Context(), m, archive.Ref{ID: archive.ID(input), From: 3, To: 3, Result: 1})
	Must(t, err)
	Equal(t, "recalled", text, Prose("src/w_0.go", 300))
}

func TestRecallAndRestoreReadTheFormatThatTheJobUsed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ format, member string }{
		{"chat", "input"}, {"chat", "contents"}, {"anthropic", "input"}, {"responses", "messages"},
		{"gemini", "messages"},
	} {
		t.Run(c.format+" in "+c.member, func(t *testing.T) {
			var body map[string]json.RawMessage
			Must(t, json.Unmarshal(Render(c.format, User("Go."), Work("w", 20, 300)), &body))
			rows := slices.Concat(body["messages"], body["input"], body["contents"])
			input := fmt.Appendf(nil, `{%q:%s}`, c.member, rows)
			request := client.Request{Transcript: input, Threshold: 3000, Format: c.format}
			request.Options.Archive = true
			result, _, err := offline.Compact(t.Context(), request)
			Must(t, err)
			m := newMemory()
			Must(t, archive.Save(t.Context(), m, transcript.Format(result.Format), input, result.Transcript))

			restored, err := archive.Restore(t.Context(), m, result.Transcript)
			Must(t, err)
			Equal(t, "restored", bytes.Equal(restored, input), true)
			text, err := archive.Recall(t.Context(), m, archive.Ref{ID: archive.ID(input), From: 3, To: 3, Result: 1})
			Must(t, err)
			Equal(t, "recalled", text, Prose("src/w_0.go", 300))
		})
	}
}
