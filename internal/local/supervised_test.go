package local_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/embedded"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestADamagedConsumerFileLosesNoJob(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"o.dat", "meta.inf", "meta.sum"} {
		for name, damage := range map[string][]byte{"empty": nil, "garbled": bytes.Repeat([]byte{0xff}, 40)} {
			t.Run(file+" "+name, func(t *testing.T) {
				t.Parallel()
				ctx := rig.Context(t)
				broker := embedded.Config{Store: t.TempDir()}
				_, c, stop := started(t, broker)
				job, err := c.Submit(ctx, longSession())
				Must(t, err)
				stop()
				consumers, err := filepath.Glob(filepath.Join(broker.Store, "jetstream/*/streams/*/obs/*"))
				Must(t, err)
				Equal(t, "there are consumers", len(consumers) > 0, true)
				for _, consumer := range consumers {
					Must(t, os.WriteFile(filepath.Join(consumer, file), damage, 0o600))
				}

				fleet, c, _ := started(t, broker)
				fleet.Work(ctx)
				result, err := c.Wait(ctx, job)
				Must(t, err)
				Equal(t, "status", result.Status, client.StatusPruned)
			})
		}
	}
}
