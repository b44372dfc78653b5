// Package batch compacts a tree of files, and can be stopped and run again at any point.
//
// A job's id is made from its file and settings, so running again finds the
// jobs and results of an earlier run without having to remember them.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/saved"
)

// Mode is what a run does with each file that is left.
type Mode uint8

// The modes.
const (
	// Collect submits it, waits and writes the output.
	Collect Mode = iota
	// Detach only submits it.
	Detach
	// DryRun only works out what it would cost.
	DryRun
	// Cancel withdraws it from the queue.
	Cancel
)

// maxBytes bounds the files that are in memory at once.
const maxBytes = 128 << 20

// Config describes a run.
type Config struct {
	Dir, Out string
	Mode     Mode
	// AsSession makes each output the agent's own file with the compaction appended, and skips other files.
	AsSession bool
	// InPlace, with AsSession, appends to the inputs themselves. Out is not used, and the journal is kept in Dir.
	InPlace bool
	// MinIdle is how long a session must have gone unwritten for InPlace to touch it.
	MinIdle time.Duration
	// Request holds the settings for every file.
	Request client.Request
	// Model is the summarizer, if the caller knows it. Files that lacked one are done anew when it changes.
	Model  string
	Client *client.Client
	// Withdraw takes a job out of the queue, for [Cancel].
	Withdraw func(ctx context.Context, jobID string) error
	// FromOriginals restores each archived transcript before it is compacted.
	FromOriginals bool
	// InFlight is how many files are worked on at once; the default is 64.
	InFlight int
	// MaxLLMTokens caps what this run may spend; zero is no cap.
	MaxLLMTokens int
	// Report is called for each file as it ends, one at a time. Err is why it failed.
	Report func(path string, tally Tally, err error)
	// Log, if it is set, is told why the run waits, and what a session's reader left out.
	Log *slog.Logger
}

// Outcomes of a file, beside the statuses of a result.
const (
	AlreadyDone = "already done"
	Submitted   = "submitted"
	Withdrawn   = "withdrawn"
	OverCap     = "left by the cap"
	NeedsLLM    = "would need the LLM"
	NotSession  = "skipped (not a session)"
	InUse       = "skipped (in use)"
)

// Tally is what a run has done so far.
type Tally struct {
	// Total is the files found, and Ignored those with other extensions.
	Total, Ended, Ignored int
	Files                 map[string]int
	// StillOver counts outputs above the threshold, those of earlier runs included.
	StillOver, TokensSaved int
	// LLMAvoided counts transcripts that crossed the threshold and fit without a summary.
	LLMCalls, LLMAvoided, LLMTokens int
	// Bodies counts the saved sessions that were written as request bodies.
	Bodies int
}

type run struct {
	Config
	journal *journal
	spend   *spending
	stop    context.CancelCauseFunc
	// settings identifies all that shapes an output, apart from its file.
	settings string
	started  time.Time
	// warnFull says once that the queue is full.
	warnFull sync.Once

	mu    sync.Mutex
	tally Tally
	// unwritten counts the outputs in a row that could not be written.
	unwritten int
}

// Run works through the tree. A bad file is reported and the rest go on.
// The returned error is why the run stopped early.
func Run(ctx context.Context, config Config) (_ Tally, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &run{
		Config:  config,
		stop:    stop,
		started: time.Now(),
		spend:   &spending{limit: config.MaxLLMTokens},
		tally:   Tally{Files: map[string]int{}},
	}
	r.Log = cmp.Or(r.Log, slog.New(slog.DiscardHandler))
	r.Request.Lane = client.LaneBatch
	r.settings = config.Request.Digest()
	if r.FromOriginals {
		r.settings = "o" + r.settings
	}
	if r.AsSession {
		r.settings = "s" + r.settings
		r.Request = ForSession(r.Request)
	}
	journal := journalName
	if r.InPlace {
		journal = inPlaceJournalName
		r.Dir, err = resolveInput(config.Dir)
		r.Out = r.Dir
	} else {
		r.Dir, r.Out, err = resolve(config.Dir, config.Out)
	}
	if err != nil {
		return r.tally, err
	}
	found, ignored := walk(ctx, r.Dir, r.Out)
	r.tally.Ignored = ignored
	r.tally.Total = len(found)
	if ctx.Err() != nil {
		return r.tally, context.Cause(ctx)
	}
	if len(found) == 0 {
		return r.tally, fmt.Errorf("%w: %s holds no .json, .jsonl, .ndjson or .traj file", ErrUsage, config.Dir)
	}
	if r.Mode != Cancel && !r.InPlace {
		if err := r.protectInputs(ctx, found); err != nil {
			return r.tally, fmt.Errorf("%w: %w", ErrUsage, err)
		}
	}
	r.journal, err = openJournal(r.Out, journal, r.Mode == Collect)
	if err != nil {
		return r.tally, err
	}
	defer func() { err = errors.Join(err, r.journal.close()) }()
	if r.Mode == Collect {
		go r.explainWaits(ctx)
	}
	err = r.processAll(ctx, found)
	return r.tally, err
}

// processAll works on several files at once, and returns why it stopped early.
func (r *run) processAll(ctx context.Context, found []input) error {
	var files errgroup.Group
	files.SetLimit(cmp.Or(r.InFlight, 64))
	memory := semaphore.NewWeighted(maxBytes)
	for _, file := range found {
		if file.err != nil {
			r.record(ctx, file.path, outcome{}, file.err)
			continue
		}
		size := min(file.size, maxBytes)
		if err := memory.Acquire(ctx, size); err != nil {
			break // the run was stopped
		}
		files.Go(func() error {
			defer memory.Release(size)
			if ctx.Err() == nil { // the run may have been stopped while this file waited for its turn
				result, err := r.process(ctx, file.path)
				r.record(ctx, file.path, result, err)
			}
			return nil
		})
	}
	return cmp.Or(files.Wait(), context.Cause(ctx))
}

// outcome is what came of one file.
type outcome struct {
	label                              string
	over, isBody                       bool
	saved, calls, avoided, tokensSpent int
}

// bySeverity orders labels from the best to the worst.
var bySeverity = []string{
	events.Unchanged, events.Pruned, events.Summarized, events.Digested, events.OverThreshold, NeedsLLM, events.Failed,
}

// count adds one transcript. A file is labelled by the worst status in it.
func (o *outcome) count(status string, saved int, llmNeeded bool) {
	if slices.Index(bySeverity, status) > slices.Index(bySeverity, o.label) {
		o.label = status
	}
	o.saved += saved
	if status == events.Pruned && !llmNeeded {
		o.avoided++
	}
}

// record adds a finished file to the tally and reports it.
func (r *run) record(ctx context.Context, path string, o outcome, err error) {
	switch {
	case errors.Is(err, client.ErrNoWorker),
		errors.Is(err, client.ErrPermission),
		errors.Is(err, nats.ErrConnectionClosed):
		r.stop(err) // every other file would fail the same way
		return
	case err != nil && ctx.Err() != nil:
		return
	case errors.Is(err, saved.ErrNotSession):
		o.label, err = NotSession, nil
	case errors.Is(err, saved.ErrBusy):
		o.label, err = InUse, nil
	case err != nil:
		o.label = string(client.StatusFailed)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := &r.tally
	t.Ended++
	t.Files[o.label]++
	t.TokensSaved += o.saved
	t.LLMCalls += o.calls
	t.LLMAvoided += o.avoided
	t.LLMTokens += o.tokensSpent
	if o.over {
		t.StillOver++
	}
	if o.isBody {
		t.Bodies++
	}
	if r.Report != nil {
		r.Report(path, *t, err)
	}
}
