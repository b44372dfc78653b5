package bench

import (
	"bytes"
	"fmt"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func BenchmarkGatewayMemoryOf200Streams(b *testing.B) {
	const streams, format = 200, "anthropic"
	body := Render(format, longSession("NAME"))
	for _, c := range []struct {
		what, status string
		args         []string
		hasFleet     bool
	}{
		{"below the threshold", "unchanged", []string{outOfReach}, true},
		{"all compacted, with a worker beside it", "compacted", []string{"--threshold=100000"}, true},
		{"all compacted, with the broker and worker inside it", "compacted", []string{"--threshold=100000"}, false},
	} {
		b.Run(c.what, func(b *testing.B) {
			upstream, _ := startStreamingProvider(b, streams)
			if c.hasFleet {
				c.args = append(c.args, startBroker(b))
			}
			gateway := rig.StartGateway(b, upstream, c.args...)
			// All are sent at once, each for a session of its own, and stay open until the benchmark ends.
			perSecond(b, streams, streams, func(i int) error {
				own := bytes.Replace(body, []byte("NAME"), fmt.Append(nil, "session ", i), 1)
				header, _, err := prompt{format, own}.open(b.Context(), gateway.URL)
				if status := header.Get("Compactd-Status"); err == nil && status != c.status {
					err = fmt.Errorf("a prompt was %q, want %q", status, c.status)
				}
				return err
			})
			peak := memoryMB(b, gateway.Process, "VmHWM")
			report(figure{"Gateway's peak with 200 streams, " + c.what, "MB", peak, 1000, "allowed", goal{most: 1}})
		})
	}
}
