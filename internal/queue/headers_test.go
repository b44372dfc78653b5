package queue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAStampIsReadFromAnyHeaders(t *testing.T) {
	for name, c := range map[string]struct {
		header nats.Header
		want   Stamp
	}{
		"none is the first attempt": {nil, Stamp{Attempt: 1}},
		"both":                      {nats.Header{HeaderDigest: {"aa"}, HeaderAttempt: {"2"}}, second},
		"in lowercase":              {nats.Header{"compactd-digest": {"aa"}, "compactd-attempt": {"2"}}, second},
		"not a number":              {nats.Header{HeaderAttempt: {"two"}}, Stamp{Attempt: 1}},
		"negative":                  {nats.Header{HeaderAttempt: {"-3"}}, Stamp{Attempt: 1}},
		"huge":                      {nats.Header{HeaderAttempt: {"99999999999"}}, Stamp{Attempt: events.MaxTokens}},
		"an overlong hash":          {nats.Header{HeaderDigest: {strings.Repeat("a", 513)}}, Stamp{Attempt: 1}},
	} {
		Equal(t, name, StampOf(c.header), c.want)
	}
}

func TestStampsConflictOnlyWhenBothHashesAreKnownAndDiffer(t *testing.T) {
	Equal(t, "another attempt", first.Conflicts(second), false)
	Equal(t, "another input", first.Conflicts(otherInput), true)
	Equal(t, "theirs unknown", first.Conflicts(Stamp{}), false)
	Equal(t, "ours unknown", Stamp{}.Conflicts(first), false)
}

func TestACopyDropsTheHeadersThatTheServerWouldObey(t *testing.T) {
	original := &Message{Header: nats.Header{
		"content-type": {"application/json"}, "Traceparent": {"t"}, "Nats-Msg-Id": {"1"}, "Nats-TTL": {"1s"},
	}}
	Equal(t, "headers", fmt.Sprint(copyOf(original, "s").Header),
		"map[Content-Type:[application/json] traceparent:[t]]")
}
