package batch

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestABatchThatWaitsSaysWhy(t *testing.T) {
	t.Parallel()
	liveOnly := worker.Config{Lanes: []events.Lane{events.Live}, Streams: queue.Settings{MaxStorage: 2_500_000}}
	for cause, prepare := range map[string]func(t *testing.T, url string){
		"no worker answers":          func(t *testing.T, url string) { rig.Worker(t, url, liveOnly)() },
		"no worker takes batch jobs": func(t *testing.T, url string) { rig.Worker(t, url, liveOnly) },
		"is over 80% full": func(t *testing.T, url string) {
			rig.Worker(t, url, liveOnly)()
			js, err := jetstream.New(rig.Connect(t, url))
			Must(t, err)
			_, err = js.Publish(t.Context(), "compact.result.default.uncollected", make([]byte, 850_000))
			Must(t, err)
			rig.Worker(t, url, worker.Config{})
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			url, dir := rig.Server(t), t.TempDir()
			prepare(t, url)
			rig.WriteFile(t, filepath.Join(dir, "a.json"), Render("chat", User("Go.")))
			ctx, cancel := context.WithCancel(rig.Context(t))
			defer cancel()
			said, log := io.Pipe()
			config := Config{
				Dir: dir, Out: t.TempDir(), Request: client.Request{Threshold: 1000},
				Client: rig.Client(t, url), Log: slog.New(slog.NewTextHandler(log, nil)),
			}
			go func() {
				_, err := Run(ctx, config)
				log.CloseWithError(err)
			}()
			line, err := bufio.NewReader(said).ReadString('\n')
			Must(t, err)
			Has(t, line, "the batch is waiting", cause)
			cancel()
			_, _ = io.Copy(io.Discard, said) // until the run has ended
		})
	}
}
