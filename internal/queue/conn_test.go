package queue

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestOnlyErrorsThatCureThemselvesAreTransient(t *testing.T) {
	for err, want := range map[error]bool{
		nats.ErrNoResponders:                              true,
		nats.ErrTimeout:                                   true,
		nats.ErrReconnectBufExceeded:                      true,
		jetstream.ErrNoStreamResponse:                     true,
		fmt.Errorf("read: %w", context.DeadlineExceeded):  true,
		&jetstream.APIError{ErrorCode: codeUnavailable}:   true,
		&jetstream.APIError{ErrorCode: codeWriteInFlight}: true,
		&jetstream.APIError{ErrorCode: codeStoreFailed}:   false,
		&net.OpError{Op: "write", Err: syscall.EPIPE}:     true,
		&net.OpError{Op: "dial", Err: syscall.EACCES}:     false,
		context.Canceled:                                  false,
		nats.ErrConnectionClosed:                          false,
		ErrDenied:                                         false,
		ErrFull:                                           false,
	} {
		Equal(t, err.Error(), IsTransient(err), want)
	}
}

func TestAPublishTellsATakenSubjectFromAFullStream(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{LiveBacklog: 2})
	publish := func(id string) error {
		return f.conn.Publish(t.Context(), nats.NewMsg("compact.request.live.acme."+id))
	}
	wantError(t, publish("a"), nil)
	wantError(t, publish("a"), ErrOccupied)
	wantError(t, publish("b"), nil)
	wantError(t, publish("c"), ErrFull)
}

func TestAServerWithNoStreamsIsNotRetriedForEver(t *testing.T) {
	t.Parallel()
	wantError(t, emptyServer(t).Publish(t.Context(), nats.NewMsg(requestSubject)), ErrNoStreams)
}

func TestADenialEndsOnlyTheOperationsThatItConcerns(t *testing.T) {
	for violation, want := range map[string]bool{
		`Publish to "compact.request.live.acme.j"`:  true,
		`Publish to "compact.request.live.acme.j2"`: false,
		`Subscription to "compact.done.acme.other"`: false,
		`Subscription to "_INBOX.abc.*"`:            true,
	} {
		d := &denials{watching: map[*watcher]bool{}}
		ctx, done := d.watch(t.Context(), requestSubject, 0)
		d.deny(errors.New("nats: Permissions Violation for " + violation))
		Equal(t, violation, errors.Is(denialOr(ctx, nats.ErrTimeout), ErrDenied), want)
		done()
	}
}
