package worker

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheErrorDecidesHowADeliveryEnds(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		want outcome
	}{
		"no error":                      {nil, answered},
		"a bad event":                   {events.Fail(events.InvalidEvent, "x"), answered},
		"a panic":                       {events.Fail(events.InternalError, "x"), deadLettered},
		"another worker answered first": {errDuplicate, duplicate},
		"its event was not found":       {errMissing, missing},
		"the worker is stopping":        {fmt.Errorf("summarize: %w", errStopping), handedBack},
		"the server did not answer":     {context.DeadlineExceeded, retrying},
		"the streams are gone":          {queue.ErrNoStreams, retrying},
		"the archive has no room":       {queue.ErrStorageFull, answered},
		"an error that nobody foresaw":  {errors.New("x"), answered},
	} {
		Equal(t, name, outcomeOf(c.err), c.want)
	}
}

func TestWhatAHandOversErrorMeans(t *testing.T) {
	for name, c := range map[string]struct {
		lane events.Lane
		err  error
		want outcome
	}{
		"it was queued":                   {events.Live, nil, handedOver},
		"an earlier attempt is there":     {events.Live, queue.ErrOccupied, waiting},
		"batch waits for room":            {events.Batch, queue.ErrFull, waiting},
		"live is answered with its best":  {events.Live, queue.ErrFull, answered},
		"the server did not answer":       {events.Live, context.DeadlineExceeded, retrying},
		"the worker may not publish that": {events.Batch, queue.ErrDenied, answered},
	} {
		Equal(t, name, outcomeOf(afterHandOver(c.lane, c.err)), c.want)
	}
}

func TestWhenAWriteIsGivenUp(t *testing.T) {
	past := time.Now().Add(-time.Second)
	for name, c := range map[string]struct {
		err      error
		waited   time.Duration
		deadline time.Time
		want     bool
	}{
		"a transport error, ever":        {context.DeadlineExceeded, 24 * time.Hour, past, false},
		"no room, at first":              {queue.ErrStorageFull, time.Minute, time.Time{}, false},
		"no room, in the end":            {queue.ErrStorageFull, 2 * time.Minute, time.Time{}, true},
		"no room, and past the deadline": {queue.ErrStorageFull, 0, past, true},
		"any other error, at once":       {queue.ErrDenied, 0, time.Time{}, true},
	} {
		config := Config{}.withDefaults()
		j := &job{Worker: &Worker{config: config}, deadline: c.deadline}
		Equal(t, name, j.givesUp(c.err, c.waited), c.want)
	}
}

func TestTheDelayBeforeARedeliveryDoublesUpToHalfAMinute(t *testing.T) {
	for deliveries, want := range map[int]time.Duration{
		1: 500 * time.Millisecond, 2: time.Second, 6: 16 * time.Second, 7: 30 * time.Second, 1000: 30 * time.Second,
	} {
		Equal(t, fmt.Sprint("after delivery ", deliveries), redeliveryDelay(deliveries, time.Time{}), want)
	}
	synctest.Test(t, func(t *testing.T) {
		Equal(t, "before a deadline", redeliveryDelay(7, time.Now().Add(time.Second)), time.Second)
	})
}
