package events_test

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func fullRequest() *events.Request {
	return &events.Request{
		Version: 1, Transcript: []byte(`[ {"role":"user","content":"<\ud83d>"} ]`),
		Threshold: 900, Target: 400, Format: "chat",
		Todos: []events.Todo{{ID: "1", Content: "Ship", Status: "pending"}}, SessionID: "s", AgentID: "a", BatchID: "b",
		ReportedTokens: 1000, OverheadTokens: 50, Attempt: 2, Deadline: events.At(time.Unix(1_800_000_000, 0)),
		Options: events.Options{Rule: "off", Snapshot: "handoff"},
	}
}

func TestAnEventSurvivesBothEncodings(t *testing.T) {
	t.Parallel()
	for _, codec := range []events.Codec{events.Msgpack, events.JSON} {
		for _, todos := range [][]events.Todo{nil, {}, fullRequest().Todos} {
			want := fullRequest()
			want.Todos = todos
			body, err := codec.EncodeRequest(want)
			Must(t, err)
			got, err := codec.DecodeRequest(body)
			Must(t, err)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, want %+v", codec, got, want)
			}
		}
	}
}

func packed(t *testing.T, pairs ...any) []byte {
	t.Helper()
	body, err := msgpack.Marshal(Object(pairs...))
	Must(t, err)
	return body
}

func TestOtherLanguagesHabitsAreAccepted(t *testing.T) {
	t.Parallel()
	got, err := events.Msgpack.DecodeRequest(packed(t, "version", 1, "transcript", "[]",
		"threshold", uint64(5), "future", Object("a", []any{1.5}),
		"deadline", time.Unix(9, 0), "todos", []any{Object("id", 7, "content", "x", "priority", "high")},
		"options", nil))
	Must(t, err)
	Equal(t, "fields", JSON([]any{string(got.Transcript), got.Threshold, got.Todos[0].ID,
		got.Deadline.Unix(), got.Attempt}), `["[]",5,"7",9,1]`)
}

func TestAnUnreadableEventNamesItsCause(t *testing.T) {
	t.Parallel()
	field := func(value ...byte) []byte { return append([]byte("\x82\xa7version\x01\xa5todos"), value...) }
	for want, body := range map[string][]byte{
		"its body is empty":     nil,
		"Content-Type":          []byte(`{"version":1}`),
		"version 2 is unknown":  packed(t, "version", 2, "threshold", "another type"),
		`"version" is missing`:  packed(t, "threshold", 1),
		`field "threshold"`:     packed(t, "version", 1, "threshold", "many"),
		`field "transcript"`:    packed(t, "version", 1, "transcript", []int{1}),
		"byte 16 declares more": field(0xdd, 0xff, 0xff, 0xff, 0xff),
		"declares more than":    field(0xc6, 0xff, 0xff, 0xff, 0xff),
		"nested deeper than 32": field(append(bytes.Repeat([]byte{0x91}, 8<<20), 1)...),
		"exceed 4 MiB": field(append([]byte{0xdd, 0, 0x50, 0, 0},
			bytes.Repeat([]byte{0x80}, 0x500000)...)...),
		"more bytes follow its end": field(0xc0, 0xc0),
	} {
		_, err := events.Msgpack.DecodeRequest(body)
		if err == nil {
			t.Fatalf("no error for %q", want)
		}
		Has(t, err.Error(), want)
	}
}

func TestValidationAndTheHashSeeEverySetting(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*events.Request){
		"threshold is 0":              func(r *events.Request) { r.Threshold = 0 },
		"target 901 is above":         func(r *events.Request) { r.Target = 901 },
		"the transcript is empty":     func(r *events.Request) { r.Transcript = nil },
		"overhead_tokens is -1":       func(r *events.Request) { r.OverheadTokens = -1 },
		"todo 1 has no content":       func(r *events.Request) { r.Todos[0].Content = " " },
		`options.snapshot is "first"`: func(r *events.Request) { r.Options.Snapshot = "first" },
	} {
		request := fullRequest()
		change(request)
		if err := request.Validate(); err == nil || request.InputHash() == fullRequest().InputHash() {
			t.Errorf("%s: accepted, or left out of the hash", want)
		} else {
			Has(t, err.Error(), want)
		}
	}
	retry := fullRequest()
	retry.Attempt = 3
	retry.Deadline = nil
	retry.SessionID = ""
	Equal(t, "the hash of another attempt", retry.InputHash(), fullRequest().InputHash())
}

func FuzzDecodeRequest(f *testing.F) {
	for _, codec := range []events.Codec{events.Msgpack, events.JSON} {
		body, err := codec.EncodeRequest(fullRequest())
		Must(f, err)
		f.Add(body, string(codec))
	}
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		request, err := events.CodecFor(contentType).DecodeRequest(body)
		if err != nil || request.Validate() != nil {
			return
		}
		again, err := events.Msgpack.EncodeRequest(request)
		Must(t, err)
		if reread, err := events.Msgpack.DecodeRequest(again); err == nil {
			Equal(t, "hash", reread.InputHash(), request.InputHash())
		}
	})
}
