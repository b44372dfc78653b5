package queue

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/metrics"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheFirstResultWinsUnlessItIsRetryable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	for name, c := range map[string]struct {
		stored    Stamp
		retryable bool
		offered   Stamp
		replaces  bool
	}{
		"final, then the same attempt":     {first, false, first, false},
		"final, then a higher attempt":     {first, false, second, false},
		"retryable, then the same attempt": {first, true, first, false},
		"retryable, then a lower attempt":  {second, true, first, false},
		"retryable, then another input":    {first, true, otherInput, false},
		"retryable, then a higher attempt": {first, true, second, true},
		"retryable and never decoded":      {Stamp{Attempt: 1}, true, second, true},
	} {
		f.remove(testJob.ResultSubject())
		Equal(t, name+": the first is stored", f.answer(c.stored, c.retryable), true)
		Equal(t, name+": the second is stored", f.answer(c.offered, false), c.replaces)
		want := c.stored
		if c.replaces {
			want = c.offered
		}
		Equal(t, name+": what stands", StampOf(f.latest(testJob.ResultSubject()).Header), want)
	}
}

func TestAResultIsEncodedAsItsEventAsks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	for name, c := range map[string]struct {
		asked    nats.Header
		codec    events.Codec
		encoding string
	}{
		"by default":   {nil, events.Msgpack, "zstd"},
		"as JSON":      {nats.Header{HeaderContentType: {"application/json"}}, events.JSON, "zstd"},
		"uncompressed": {nats.Header{HeaderAccept: {"identity"}}, events.Msgpack, ""},
	} {
		f.remove(testJob.ResultSubject())
		result := events.NewResult()
		result.Transcript = []byte(`["` + strings.Repeat("a", largeBytes) + `"]`)
		_, err := f.store.PutResult(t.Context(), &Message{Subject: requestSubject, Header: c.asked}, result)
		Must(t, err)
		stored := f.latest(testJob.ResultSubject())
		Equal(t, name+": codec", CodecOf(stored.Header), c.codec)
		Equal(t, name+": encoding", stored.Header.Get(HeaderEncoding), c.encoding)
	}
}

func TestAHandOverWaitsUnlessItsWorkIsQueued(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{LiveBacklog: 2})
	event := f.put(requestSubject, first, []byte("body"))
	for name, c := range map[string]struct {
		queued, offered Stamp
		want            error
	}{
		"the same attempt is there": {first, first, nil},
		"a higher attempt is there": {second, first, nil},
		"a lower attempt is there":  {first, second, ErrOccupied},
		"another input is there":    {otherInput, first, ErrOccupied},
	} {
		t.Log(name)
		f.remove(summarySubject)
		Must(t, f.store.HandOver(t.Context(), event, events.Live, c.queued))
		wantError(t, f.store.HandOver(t.Context(), event, events.Live, c.offered), c.want)
		Equal(t, "the queued stamp", StampOf(f.latest(summarySubject).Header), c.queued)
		Equal(t, "the queued body", string(f.latest(summarySubject).Data), "body")
	}

	f.remove(summarySubject)
	f.put("compact.summarize.live.acme.a", first, nil)
	f.put("compact.summarize.live.acme.b", first, nil)
	wantError(t, f.store.HandOver(t.Context(), event, events.Live, first), ErrFull)
}

func TestACrashCountBelongsToOneEvent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	Must(t, f.store.SetCrashes(t.Context(), &Message{Subject: requestSubject, Sequence: 7}, 2))
	for name, c := range map[string]struct {
		event Message
		want  int
	}{
		"the same event":  {Message{Subject: requestSubject, Sequence: 7}, 2},
		"a later attempt": {Message{Subject: requestSubject, Sequence: 8}, 0},
		"the next stage":  {Message{Subject: summarySubject, Sequence: 7}, 0},
	} {
		crashes, err := f.store.Crashes(t.Context(), &c.event)
		Must(t, err)
		Equal(t, name, crashes, c.want)
	}
}

func TestStatusCountsEachQueueAndWithdrawEmptiesOneLane(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	f.deadLetter(f.put(requestSubject, first, nil))
	f.put(testJob.WorkSubject(events.PrePass, events.Batch), first, nil)
	f.put(testJob.WorkSubject(events.Summarize, events.Batch), first, nil)
	f.answer(first, false)
	Must(t, f.store.Withdraw(t.Context(), testJob, events.Batch))
	Equal(t, "batch events", f.count("COMPACT_REQUEST_BATCH")+f.count("COMPACT_SUMMARIZE_BATCH"), 0)

	_, err := f.store.Consumer(events.PrePass, events.Live).Next()
	Must(t, err)
	status, err := f.store.Status(t.Context())
	Must(t, err)
	Equal(t, "results", status.Results, 1)
	Equal(t, "dead letters", status.DeadLetters, 1)
	Equal(t, "queues", len(status.Queues), 4)
	status.Queues[0].OldestSeconds = 0
	Equal(t, "the live pre-pass", status.Queues[0], metrics.Depth{Stage: "prepass", Lane: events.Live, InFlight: 1})
}
