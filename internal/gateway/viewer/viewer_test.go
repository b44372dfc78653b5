package viewer

import (
	"testing"

	"github.com/compactd/compactd/internal/gateway/sessions"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestACutKeepsItsNumberAndCostWhenOlderOnesLeave(t *testing.T) {
	v := New()
	for n := range mostCuts + 5 {
		v.Add(sessions.ID{}, transcript.Chat, nil, nil, &Cut{Summaries: sessions.Summaries{Output: 10 * (n + 1)}})
	}
	oldest := v.textOf(sessions.ID{}).cuts[0]
	Equal(t, "its number", oldest.Number, 6)
	Equal(t, "its summary's output", oldest.Cost.Output, 10)
}

func TestOldCutsAndThenIdleSessionsMakeRoom(t *testing.T) {
	v := New()
	large := make([]byte, mostSessionBytes/4)
	for _, name := range []string{"idle", "second", "third"} {
		for range 10 {
			v.Add(sessions.ID{Conversation: name}, transcript.Chat, large, nil, &Cut{})
		}
	}
	Equal(t, "the idle session's bytes", v.textOf(sessions.ID{Conversation: "idle"}).size(), 0)
	Equal(t, "the cuts of another", len(v.textOf(sessions.ID{Conversation: "second"}).cuts), 3)

	v.Forget(sessions.ID{Conversation: "second"})
	v.Forget(sessions.ID{Conversation: "third"})
	Equal(t, "the bytes left", v.bytes, 0)
}
