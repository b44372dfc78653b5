package queue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestDeadLettersAreListedOldestFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	for _, job := range []string{"acme.b", "globex.a", "acme.a"} {
		f.deadLetter(f.put("compact.request.live."+job, second, []byte("body")))
	}
	for pattern, want := range map[string]string{
		"*.*":    "acme.b globex.a acme.a",
		"acme.*": "acme.b acme.a",
		"acme.a": "acme.a",
		"acme.z": "",
	} {
		var jobs []string
		for _, letter := range f.deadLetters(events.JobOf(pattern)) {
			jobs = append(jobs, letter.Tenant+"."+letter.JobID)
			Equal(t, "lane", letter.Lane, events.Live)
			Equal(t, "attempt", letter.Attempt, 2)
			Equal(t, "bytes", letter.Bytes, 4)
			Equal(t, "reason", letter.Reason, "dead_lettered: it crashed")
		}
		Equal(t, pattern, strings.Join(jobs, " "), want)
	}
}

func TestARedriveIsAboveEveryEarlierAttempt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ died, answered, want int }{
		"with no result":       {died: 2, want: 3},
		"after its own result": {died: 2, answered: 2, want: 3},
		"after a later result": {died: 2, answered: 5, want: 6},
	} {
		f := newFixture(t, Settings{})
		f.deadLetter(f.put(requestSubject, Stamp{Attempt: c.died}, noise()))
		f.remove(requestSubject)
		if c.answered > 0 {
			f.answer(Stamp{Attempt: c.answered}, true)
		}
		Must(t, f.store.DeadLetters().Redrive(t.Context(), f.deadLetters(testJob)[0]))
		Equal(t, name+": attempt", StampOf(f.latest(requestSubject).Header).Attempt, c.want)
		Equal(t, name+": dead letters", f.count(deadStream), 0)
		Equal(t, name+": chunks", f.count(blobStream), 3)
	}
}

func TestARedriveOfAQueuedJobKeepsItsLetter(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	f.deadLetter(f.put(requestSubject, first, nil))
	Has(t, fmt.Sprint(f.store.DeadLetters().Redrive(t.Context(), f.deadLetters(testJob)[0])), "in the queue again")
	Equal(t, "dead letters", f.count(deadStream), 1)
}

func TestDiscardSparesALaterDeathOfTheSameJob(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{})
	event := f.put(requestSubject, first, noise())
	f.remove(requestSubject)
	f.deadLetter(event)
	earlier := f.deadLetters(testJob)[0]
	f.deadLetter(event)

	Must(t, f.store.DeadLetters().Discard(t.Context(), earlier))
	Equal(t, "dead letters", f.count(deadStream), 1)
	Equal(t, "chunks", f.count(blobStream), 3)
	Must(t, f.store.DeadLetters().Discard(t.Context(), f.deadLetters(testJob)[0]))
	Equal(t, "what is left", f.count(deadStream)+f.count(blobStream), 0)
}
