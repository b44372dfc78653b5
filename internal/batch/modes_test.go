package batch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

// oneFile describes a run over a folder that holds the transcript as a.json.
func oneFile(t *testing.T, url string, transcript []byte) Config {
	t.Helper()
	config := Config{Dir: t.TempDir(), Out: t.TempDir(), Client: rig.Client(t, url)}
	config.Request.Threshold = 3000
	rig.WriteFile(t, filepath.Join(config.Dir, "a.json"), transcript)
	return config
}

func TestDetachQueuesAJobOnceAndCancelWithdrawsIt(t *testing.T) {
	for _, c := range []struct {
		name   string
		runs   []Mode
		label  string
		queued uint64
	}{
		{"detach", []Mode{Detach}, Submitted, 1},
		{"detach twice", []Mode{Detach, Detach}, Submitted, 1},
		{"cancel", []Mode{Detach, Cancel}, Withdrawn, 0},
		{"cancel with nothing queued", []Mode{Cancel}, Withdrawn, 0},
		{"detach after cancel", []Mode{Detach, Cancel, Detach}, Submitted, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx, url := rig.Context(t), rig.Server(t)
			conn, err := queue.NewConn(rig.Connect(t, url))
			Must(t, err)
			// No worker runs, so a job stays in the queue.
			store, err := conn.Setup(ctx, queue.Settings{}, slog.New(slog.DiscardHandler))
			Must(t, err)
			config := oneFile(t, url, Render("chat", User("Go."), Work("a", 9, 500)))
			config.Withdraw = func(ctx context.Context, id string) error {
				return store.Withdraw(ctx, events.Job{Tenant: events.DefaultTenant, ID: id}, events.Batch)
			}

			var tally Tally
			for _, mode := range c.runs {
				config.Mode = mode
				tally, err = Run(ctx, config)
				Must(t, err)
			}
			Equal(t, "files", JSON(tally.Files), JSON(map[string]int{c.label: 1}))
			// The server counts a consumer's backlog a moment after it stores a job.
			rig.Eventually(t, fmt.Sprint(c.queued, " jobs are queued"), func() bool {
				status, err := store.Status(ctx)
				Must(t, err)
				var queued uint64
				for _, depth := range status.Queues {
					queued += depth.Backlog
				}
				return queued == c.queued
			})
			written, err := os.ReadDir(config.Out)
			Must(t, err)
			Equal(t, "files written", len(written), 0)
		})
	}
}

func TestAFailureFromBeforeTheRunIsRetried(t *testing.T) {
	for _, c := range []struct {
		name string
		// status is what the LLM answers to every request.
		status int
		// clockAhead makes every result look older than the run.
		clockAhead          time.Duration
		attempt, generation int
	}{
		{"a new transient failure is left to the next run", 503, -time.Hour, 2, 0},
		{"a new final failure is left to the next run", 401, -time.Hour, 1, 1},
		{"an old transient failure is sent as higher attempts", 503, time.Hour, 2 + maxStaleRetries, 0},
		{"an old final failure is sent under new job ids", 401, time.Hour, 1, 1 + maxStaleRetries},
	} {
		t.Run(c.name, func(t *testing.T) {
			url := rig.Server(t)
			standIn := NewLLM(t, func(Asked) Answer { return Answer{Status: c.status} })
			rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{})})
			config := oneFile(t, url, Render("chat", User("Go."), Talk("t", 12, 400)))
			writer, err := openJournal(config.Out, journalName, true)
			Must(t, err)
			var stopped error
			r := &run{
				Config:  config,
				journal: writer,
				spend:   &spending{},
				stop:    func(cause error) { stopped = cause },
				started: time.Now().Add(c.clockAhead),
			}

			_, err = r.process(rig.Context(t), "a.json")
			Must(t, writer.close())
			stale := c.clockAhead > 0
			Equal(t, fmt.Sprint("gave up, with ", err), errors.Is(err, errStale), stale)
			Equal(t, "the run was stopped", stopped != nil, stale)
			reader, err := openJournal(config.Out, journalName, false)
			Must(t, err)
			next := reader.earlier["a.json"]
			Equal(t, "to be redone", next.Redo, true)
			Equal(t, "the next attempt", next.Attempt, c.attempt)
			Equal(t, "the next generation", next.Generation, c.generation)
		})
	}
}
