package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
)

// serverLog passes the server's errors on, and drops its other lines. The log is
// the only place where the server says why it could not start, or why it stopped storing.
type serverLog struct {
	log    *slog.Logger
	failed chan error
	once   sync.Once
}

func newServerLog(log *slog.Logger) *serverLog {
	return &serverLog{log: cmp.Or(log, slog.New(slog.DiscardHandler)), failed: make(chan error, 1)}
}

func (l *serverLog) Fatalf(format string, args ...any) { l.fail(fmt.Errorf(format, args...)) }

func (l *serverLog) Errorf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	l.log.Error("embedded NATS server", "error", line)
	if isFinal(line) {
		l.fail(errors.New("the embedded NATS server can store nothing more: " + line))
	}
}

func (l *serverLog) fail(err error) { l.once.Do(func() { l.failed <- err }) }

// isFinal reports whether the server needs a restart after logging this error.
func isFinal(line string) bool {
	line = strings.ToLower(line)
	return strings.Contains(line, "critical write error") || strings.Contains(line, "no space left") ||
		strings.Contains(line, "will be disabled")
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
