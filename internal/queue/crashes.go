package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// The server's delivery count includes events that a stopping worker hands back, so
// a deploy would look like a crash. Workers keep their own count instead: they raise it
// before running a redelivered event, and put it back if they hand the event back.

// crashTTL is how long a count is remembered after it last changed.
const crashTTL = 24 * time.Hour

func crashSubject(workSubject string) string {
	return "compact.crash." + strings.TrimPrefix(workSubject, "compact.")
}

// Crashes returns how often a worker began this redelivered event and was not heard from again.
func (s *Store) Crashes(ctx context.Context, event *Message) (int, error) {
	record, err := s.Latest(ctx, crashSubject(event.Subject))
	if errors.Is(err, ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	var sequence uint64
	var crashes int
	_, err = fmt.Sscan(string(record.Data), &sequence, &crashes)
	if err != nil || sequence != event.Sequence {
		crashes = 0 // the record is of an earlier attempt
	}
	return crashes, nil
}

// SetCrashes records the count.
func (s *Store) SetCrashes(ctx context.Context, event *Message, crashes int) error {
	record := fmt.Appendf(nil, "%d %d", event.Sequence, crashes)
	return s.conn.Publish(ctx, &nats.Msg{Subject: crashSubject(event.Subject), Data: record})
}
