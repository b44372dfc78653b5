package offline

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheEventIsTheOneThatTheClientSends(t *testing.T) {
	full := client.Request{
		Transcript: []byte("[]"), Threshold: 9, Target: 8, Format: "chat", ReportedTokens: 7, OverheadTokens: 6,
		JobID: "j", Lane: client.LaneBatch, Attempt: 2, Deadline: time.Unix(1e9, 0).UTC(),
		SessionID: "s", AgentID: "a", BatchID: "b", Summary: "s",
		Todos:   []client.Todo{{ID: "1", Content: "c", Status: "pending"}},
		Options: client.Options{Focus: "f"},
	}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Errorf("set %s here, so that the test shows whether eventOf copies it", field.Name)
		}
	}
	for name, request := range map[string]client.Request{
		"every field":   full,
		"defaults":      {Transcript: []byte("[]"), Threshold: 9},
		"no open todos": {Transcript: []byte("[]"), Threshold: 9, Todos: []client.Todo{}},
	} {
		want, err := request.MarshalBinary()
		Must(t, err)
		event, err := eventOf(request)
		Must(t, err)
		got, err := events.Msgpack.EncodeRequest(event)
		Must(t, err)
		Equal(t, name, string(got), string(want))
	}
}

func TestOnlyASummaryHasACost(t *testing.T) {
	for status, steps := range map[string][]Step{
		events.Unchanged:     Work("w", 1, 10),
		events.Pruned:        Work("w", 9, 500),
		events.OverThreshold: Talk("t", 12, 400),
	} {
		request := client.Request{Transcript: Render("chat", User("Go."), steps), Threshold: 3000}
		result, cost, err := Compact(t.Context(), request)
		Must(t, err)
		Equal(t, "status", result.Status, status)
		Equal(t, status+" has a cost", cost > 0, status == events.OverThreshold)
	}
}

func TestBadInputIsAnErrorWithoutItsCode(t *testing.T) {
	for want, request := range map[string]client.Request{
		"threshold is 0":          {Transcript: []byte("[]")},
		"the transcript is empty": {Threshold: 9},
		"line 1":                  {Transcript: []byte("[{"), Threshold: 9},
	} {
		_, _, err := Compact(t.Context(), request)
		Has(t, fmt.Sprint(err), want)
		Lacks(t, fmt.Sprint(err), "invalid_")
	}
}

func TestAReplayCompactsAtEachCrossing(t *testing.T) {
	for _, c := range []struct {
		name               string
		steps              []Step
		compacts, needsLLM bool
	}{
		{name: "short", steps: Work("w", 12, 10)},
		{name: "tool output", steps: Work("w", 12, 500), compacts: true},
		{name: "talk", steps: Talk("t", 12, 400), compacts: true, needsLLM: true},
	} {
		for _, format := range Formats() {
			t.Run(c.name+"/"+format, func(t *testing.T) {
				request := client.Request{Transcript: Render(format, User("Go."), c.steps), Threshold: 3000}
				r, err := Replay(t.Context(), request, Setting{Budget: 3000})
				Must(t, err)
				Equal(t, "turns: the request and each round", r.Turns, 13)
				Equal(t, "compacts", r.Compactions > 0, c.compacts)
				Equal(t, "needs the LLM", r.LLMCalls > 0 && r.LLMTokens > 0, c.needsLLM)
				Equal(t, "the peak fits", r.Peak <= 3000, true)
				Equal(t, "the mean falls", r.Mean < r.UncompactedMean, c.compacts)
			})
		}
	}
}
