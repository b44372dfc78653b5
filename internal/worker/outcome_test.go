package worker

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheErrorDecidesHowADeliveryEnds(t *testing.T) {
	for name, c := range map[string]struct {
		intended outcome
		err      error
		want     outcome
	}{
		"every write succeeded":                   {deadLettered, nil, deadLettered},
		"another worker answered first":           {answered, errDuplicate, duplicate},
		"the worker is stopping":                  {answered, fmt.Errorf("summarize: %w", errStopping), handedBack},
		"the job was cancelled":                   {answered, context.Canceled, handedBack},
		"the next stage is full":                  {handedOver, queue.ErrFull, waiting},
		"an earlier attempt is in the next stage": {handedOver, queue.ErrOccupied, waiting},
		"there is no room for the result":         {answered, queue.ErrFull, retrying},
		"the server did not answer":               {handedOver, context.DeadlineExceeded, retrying},
	} {
		Equal(t, name, outcomeOf(c.intended, c.err), c.want)
	}
}

func TestTheDelayBeforeARedeliveryDoublesUpToHalfAMinute(t *testing.T) {
	for deliveries, want := range map[int]time.Duration{
		1: 500 * time.Millisecond, 2: time.Second, 6: 16 * time.Second, 7: 30 * time.Second, 1000: 30 * time.Second,
	} {
		Equal(t, fmt.Sprint("after delivery ", deliveries), redeliveryDelay(deliveries), want)
	}
}
