package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func BenchmarkGatewayMemoryOf500Streams(b *testing.B) {
	const streams, sessions, format = 500, 20, "anthropic"
	steps := session{rounds: 1675, lines: 40, skills: 3}.steps()
	steps[1].Text += " This is NAME."
	body := Render(format, steps)
	upstream := serve(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the sender sees any failure
		time.Sleep(time.Second)            // as a model takes to begin
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, `data: {"type":"content_block_delta"}`+"\n\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	gateway := rig.StartGateway(b, upstream, "--threshold=100000", "--summarizer=none", startBroker(b))
	open := func(p prompt, want string) error {
		header, _, err := p.open(b.Context(), gateway.URL)
		if status := header.Get("Compactd-Status"); err == nil && status != want {
			err = fmt.Errorf("a prompt was %q, want %q", status, want)
		}
		return err
	}
	// The streams share a few histories, or this program would itself need 2 GB.
	var prompts [sessions]prompt
	perSecond(b, sessions, 4, func(i int) error {
		own := bytes.Replace(body, []byte("NAME"), fmt.Append(nil, "session ", i), 1)
		prompts[i] = prompt{format, Continue(format, own, "next", Work("next", 1, 300))}
		return open(prompt{format, own}, "compacted")
	})
	// All stay open until the benchmark ends.
	rate := perSecond(b, streams, 80, func(i int) error { return open(prompts[i%sessions], "extended") })
	what := fmt.Sprintf("Gateway's peak with 500 open streams of %d KB", len(body)/1000)
	report(figure{what, "MB", memoryMB(b, gateway.Process, "VmHWM"), 1000, "allowed", goal{most: 1}})
	report(figure{measure: "Those streams were opened at", unit: "a second", ours: rate})
}

func BenchmarkGatewayMemoryOfTinyParts(b *testing.B) {
	upstream, broker := startProvider(b), startBroker(b)
	for _, c := range []struct{ format, start, part string }{
		{"anthropic", `{"messages":[{"role":"user","content":[`, `{"type":"text","text":""}`},
		{"gemini", `{"contents":[{"role":"user","parts":[`, `{"text":"with few commas"}`},
	} {
		gateway := rig.StartGateway(b, upstream, "--threshold=100000", broker)
		body := c.start + strings.Repeat(c.part+",", 18e6/(len(c.part)+1)) + c.part + "]}]}"
		// They may have to take turns for longer than one may wait, and agents then try again.
		perSecond(b, 10, 10, func(int) error {
			ctx, cancel := context.WithCancel(b.Context())
			defer cancel()
			for {
				_, _, err := prompt{c.format, []byte(body)}.open(ctx, gateway.URL)
				if err == nil || !strings.Contains(err.Error(), "503") {
					return err
				}
			}
		})
		what := "Gateway's peak with ten 18 MB bodies of " + c.part
		report(figure{what, "MB", memoryMB(b, gateway.Process, "VmHWM"), 1000, "allowed", goal{most: 1}})
	}
}
