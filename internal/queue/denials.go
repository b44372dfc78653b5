package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// denials makes a refused operation fail at once. The server says why only to
// the connection's error handler; the operation itself would just time out.
type denials struct {
	mu       sync.Mutex
	watching map[*watcher]bool
}

type watcher struct {
	subject string
	cancel  context.CancelCauseFunc
}

func watchDenials(nc *nats.Conn) *denials {
	d := &denials{watching: map[*watcher]bool{}}
	previous := nc.ErrorHandler()
	nc.SetErrorHandler(func(nc *nats.Conn, sub *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			d.deny(err)
		}
		if previous != nil {
			previous(nc, sub, err)
		}
	})
	return d
}

func (d *denials) deny(err error) {
	text := err.Error()
	// Without its reply inbox, no operation can succeed.
	inbox := strings.Contains(text, "Subscription to") && strings.Contains(text, `.*"`)
	d.mu.Lock()
	defer d.mu.Unlock()
	for w := range d.watching {
		if inbox || strings.Contains(text, `"`+w.subject+`"`) {
			w.cancel(fmt.Errorf("%w: %s; check the tenant and this user's NATS permissions",
				ErrDenied, strings.TrimPrefix(text, "nats: ")))
		}
	}
}

// watch returns a context that ends if the subject is refused, or after the timeout unless that is zero.
// Call the returned function when the operation is over.
func (d *denials) watch(ctx context.Context, subject string, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stopTimer := func() {}
	if timeout > 0 {
		ctx, stopTimer = context.WithTimeout(ctx, timeout)
	}
	w := &watcher{subject, cancel}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watching[w] = true
	return ctx, func() {
		stopTimer()
		cancel(nil)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.watching, w)
	}
}

func denialOr(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, ErrDenied) {
		return cause
	}
	return err
}
