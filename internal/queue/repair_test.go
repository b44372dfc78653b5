package queue

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func (f fixture) next(consumer jetstream.Consumer) jetstream.Msg {
	f.t.Helper()
	msg, err := consumer.Next(jetstream.FetchMaxWait(time.Minute))
	Must(f.t, err)
	return msg
}

func TestRepairRecreatesWhatWasDeleted(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{Lease: time.Hour})
	limit := f.totalLimit()
	f.put(requestSubject, first, nil)
	Must(t, f.conn.js.DeleteConsumer(t.Context(), streamOf(requestSubject), consumerName))
	Equal(t, "backlog with no consumer", f.status().Queues[0].Backlog, 1)
	for _, stream := range []string{resultStream, crashStream, deadlineStream} {
		Must(t, f.conn.js.DeleteStream(t.Context(), stream))
	}
	Has(t, fmt.Sprint(f.store.Check(t.Context())), resultStream, "not found")

	Must(t, f.store.Repair(t.Context()))
	Must(t, f.store.Check(t.Context()))
	Equal(t, "limits", f.totalLimit(), limit)
	Equal(t, "lease", f.store.Lease(events.PrePass, events.Live), time.Hour)
	Equal(t, "the queued job", f.next(f.store.Consumer(events.PrePass, events.Live)).Subject(), requestSubject)
}

func TestAJobThatWasGivenBackIsInTheBacklog(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	f.put(requestSubject, first, nil)
	consumer := f.store.Consumer(events.PrePass, events.Live)
	Must(t, f.next(consumer).Nak())
	Must(t, f.next(consumer).NakWithDelay(time.Hour))
	depth := f.status().Queues[0]
	Equal(t, "backlog", depth.Backlog, 1)
	Equal(t, "retrying", depth.Retrying, 1)
	Equal(t, "it has an age", depth.OldestSeconds > 0, true)
}

func TestALaterTimerReplacesTheEarlier(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	later := time.Unix(2e9, 5)
	Must(t, f.store.ScheduleDeadline(t.Context(), testJob, events.Batch, time.Unix(1e9, 0)))
	Must(t, f.next(f.store.DeadlineConsumer()).NakWithDelay(time.Hour))
	Must(t, f.store.ScheduleDeadline(t.Context(), testJob, events.Batch, later))
	job, lane, due := DeadlineOf(f.next(f.store.DeadlineConsumer()))
	Equal(t, "job", job, testJob)
	Equal(t, "lane", lane, events.Batch)
	Equal(t, "due", due.Equal(later), true)
	Equal(t, "timers", f.count(deadlineStream), 1)
}

func TestRemoveEventSparesALaterOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	earlier := f.put(summarySubject, first, noise())
	Must(t, f.store.RemoveEvent(t.Context(), earlier))
	Equal(t, "chunks", f.count(blobStream), 0)
	f.put(summarySubject, second, nil)
	Must(t, f.store.RemoveEvent(t.Context(), earlier))
	Equal(t, "what is queued", StampOf(f.latest(summarySubject).Header), second)
}

func TestAWorkerDoesWithoutWhatItIsNotAllowed(t *testing.T) {
	t.Parallel()
	const noTimers = "deadline timers are off"
	for config, warning := range map[string]string{
		accountWith("max_streams: 9"):                            noTimers,
		userDenied("$JS.API.STREAM.*.COMPACT_DEADLINE"):          noTimers,
		userDenied("$JS.API.STREAM.CREATE.COMPACT_DEADLINE"):     noTimers,
		userDenied("$JS.API.CONSUMER.CREATE.COMPACT_DEADLINE.>"): noTimers,
		userDenied("compact.deadline.>"):                         noTimers,
		userDenied("$JS.API.STREAM.UPDATE.*"):                    "no byte limit",
		userDenied("$JS.API.INFO"):                               "",
	} {
		f, log := setUp(t, configuredServer(t, config), Settings{InMemory: true})
		Has(t, log, warning)
		Equal(t, config+": warnings", strings.Count(log, "\n"), min(1, len(warning)))
		Must(t, f.store.Repair(t.Context()))
		Must(t, f.store.Check(t.Context()))
		Must(t, f.store.ScheduleDeadline(t.Context(), testJob, events.Live, time.Now()))
		Equal(t, config+": no timers", f.store.DeadlineConsumer() == nil, warning == noTimers)
	}
}

func TestAChangeOfLeaderIsTransient(t *testing.T) {
	for description, want := range map[string]bool{
		"raft: not leader": true, "raft: node is closed": true, "raft: corrupt peer state": false,
	} {
		Equal(t, description, IsTransient(&jetstream.APIError{Code: 503, Description: description}), want)
	}
}
