package batch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/atomicfile"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/saved"
)

// maxStaleRetries bounds how often a file is sent again to get past a failure that an earlier run stored.
// Without a bound, a server whose clock is behind would make every new failure look old, without end.
const maxStaleRetries = 3

// errStale is a failure that was stored before this run started, so its cause may be gone by now.
var errStale = errors.New("an earlier run's failure")

// task is one file that is left to do.
type task struct {
	entry
	file *saved.File
	// session is set if the compaction is to be appended to the file.
	session     *saved.Session
	transcripts [][]byte
	requests    []client.Request
}

// process does with one file what the run's mode asks.
func (r *run) process(ctx context.Context, path string) (outcome, error) {
	t, err := r.plan(ctx, path)
	switch {
	case err != nil:
		return outcome{}, err
	case t.file == nil:
		return outcome{label: AlreadyDone, over: t.Status == events.OverThreshold}, nil
	case r.Mode == Cancel:
		err := t.each(func(request client.Request) error { return r.Withdraw(ctx, request.JobID) })
		return outcome{label: Withdrawn}, err
	case r.Mode == DryRun:
		return t.forecast(ctx)
	}

	cost, err := r.expectedCost(ctx, t)
	if err != nil {
		return outcome{}, err
	}
	if !r.spend.reserve(cost) {
		return outcome{label: OverCap}, nil
	}
	if r.Mode == Detach {
		return outcome{label: Submitted}, r.submit(ctx, t)
	}
	o, err := r.collect(ctx, t)
	r.spend.correct(cost, o.tokensSpent)
	return o, err
}

// plan reads a file and consults the journal. A task with no file is already done.
func (r *run) plan(ctx context.Context, path string) (*task, error) {
	data, err := r.read(filepath.Join(r.Dir, path))
	if err != nil {
		return nil, err
	}

	key := fmt.Sprintf("%.12x%.12s", sha256.Sum256(data), r.settings)
	t := &task{entry: entry{Path: filepath.ToSlash(path), Key: key, Attempt: 1}}
	if earlier := r.journal.earlier[t.Path]; earlier.Key == key {
		t.entry = earlier
		if r.isDone(earlier) {
			return t, nil
		}
		if !earlier.Redo && earlier.Status == events.OverThreshold {
			t.Generation++ // the old job id would only fetch the stored result again
		}
	}
	if err := r.parse(t, data); err != nil || t.file == nil {
		return t, err
	}
	t.transcripts = t.file.Transcripts
	if r.FromOriginals {
		t.transcripts, _, err = Originals(ctx, r.Client, t.transcripts)
		if err != nil {
			return nil, err
		}
	}
	r.makeRequests(t)
	return t, nil
}

func (r *run) read(path string) ([]byte, error) {
	if r.InPlace && r.Mode == Collect {
		if err := atomicfile.FinishAppend(path); err != nil {
			return nil, err
		}
	}
	if r.InPlace && r.Mode != Cancel {
		if err := CheckIdle(path, r.MinIdle); err != nil {
			return nil, err
		}
	}
	return saved.ReadFile(path)
}

// parse gives the task its file, unless that already ends with the compaction that this run would append to it.
func (r *run) parse(t *task, data []byte) (err error) {
	if !r.AsSession {
		t.file, err = saved.Parse(data)
		return err
	}
	if t.session, err = saved.ParseSession(data); err != nil {
		return err
	}
	if stamp := t.session.Stamp(); r.InPlace && stamp.Settings == r.stamp() {
		if stamp.Over {
			t.Status = events.OverThreshold
		}
		return nil
	}
	if len(t.session.Notes) > 0 {
		r.Log.Warn(strings.Join(t.session.Notes, " "), "file", t.Path)
	}
	t.file = t.session.File
	return nil
}

func (r *run) stamp() string {
	if r.FromOriginals {
		return "o" + StampOf(r.Request, r.Model)
	}
	return StampOf(r.Request, r.Model)
}

// isDone reports whether an earlier run's output is still there, and this run could do no better.
func (r *run) isDone(earlier entry) bool {
	modelChanged := earlier.Model != nil && *earlier.Model != r.Model
	if earlier.Redo || modelChanged {
		return false
	}
	output, err := os.Stat(filepath.Join(r.Out, earlier.Path))
	return err == nil && output.Size() == earlier.Size
}

// makeRequests gives the task a request for each transcript, for its current attempt and generation.
func (r *run) makeRequests(t *task) {
	t.requests = nil
	pathHash := sha256.Sum256([]byte(t.Path + r.Model))
	for _, transcript := range t.transcripts {
		request := r.Request
		request.Transcript = transcript
		request.Attempt = t.Attempt
		request.SessionID = t.Path[max(0, len(t.Path)-events.MaxLabelBytes):]
		request.JobID = fmt.Sprintf("%.32s-%.6x-%d", request.Digest(), pathHash, t.Generation)
		t.requests = append(t.requests, request)
	}
}

// each stops at the first error, and names the session if the file has several.
func (t *task) each(do func(client.Request) error) error {
	for i, request := range t.requests {
		err := do(request)
		if err != nil && len(t.requests) > 1 {
			return fmt.Errorf("session %d: %w", i+1, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
