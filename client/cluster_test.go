package client_test

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestAClusterGetsByteLimitsAndAnswers(t *testing.T) {
	ctx, url := rig.Context(t), rig.NewCluster(t).URL
	rig.Worker(t, url, worker.Config{Streams: queue.Settings{Replicas: 3}})
	js, err := jetstream.New(rig.Connect(t, url))
	Must(t, err)
	results, err := js.Stream(ctx, "COMPACT_RESULT")
	Must(t, err)
	t.Log("the results' limit:", results.CachedInfo().Config.MaxBytes)
	Equal(t, "results have a limit", results.CachedInfo().Config.MaxBytes > 0, true)
	_, err = rig.Client(t, url).Compact(ctx, talk("", "t"))
	Must(t, err)
}
