package batch

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/atomicfile"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/saved"
)

// ErrNoSummary is why a result is not appended in place. The session would then fit, and never get its summary.
var ErrNoSummary = errors.New("the summary failed, so the session was left as it is; run again")

// SummaryFailed reports whether another run may get the summary that a result lacks.
func SummaryFailed(result *client.Result) bool { return result.Retryable || llmFailed(result) }

// ForSession moves the rule about skills out of the system prompt, which an agent writes anew when it resumes.
func ForSession(request client.Request) client.Request {
	if cmp.Or(request.Options.Rule, events.InSystem) == events.InSystem {
		request.Options.Rule = events.InHandoff
	}
	return request
}

// StampOf identifies the settings of a compaction in the session that it is appended to.
func StampOf(request client.Request, model string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(request.Digest()+model)))
}

// CheckIdle returns [saved.ErrBusy] if a session was written less than minIdle ago.
func CheckIdle(path string, minIdle time.Duration) error {
	info, err := os.Stat(path)
	if err != nil {
		return errors.Unwrap(err) // the caller names the file
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%w: it is not a regular file", saved.ErrNotSession)
	}
	if minIdle > 0 && time.Since(info.ModTime()) < minIdle {
		return fmt.Errorf("%w: it was written in the last %s (--min-idle)", saved.ErrBusy, minIdle)
	}
	return nil
}

// AppendInPlace adds to a session's own file. It returns [saved.ErrBusy] if the agent has written since it was read.
func AppendInPlace(path string, session *saved.Session, addition []byte) error {
	if len(addition) == 0 {
		return nil
	}
	err := atomicfile.Append(path, int64(len(session.Data)), addition)
	if errors.Is(err, atomicfile.ErrChanged) {
		return fmt.Errorf("%w: %w", saved.ErrBusy, err)
	}
	return err
}
