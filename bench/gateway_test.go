package bench

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// outOfReach is a threshold that no prompt here comes near.
const outOfReach = "--threshold=2000000"

// longSession returns the steps of about 800 KB. Sessions with different names share no prefix.
func longSession(name string) []Step {
	steps := session{rounds: 335, lines: 40, skills: 3}.steps()
	steps[1].Text += " This is " + name + "."
	return steps
}

// startBroker starts a broker and a worker in a process of their own, and returns the flag that names them.
func startBroker(b *testing.B, args ...string) string {
	b.Helper()
	_, url := rig.StartWorker(b, append(args, "--embedded", "--listen=127.0.0.1:0")...)
	return "--nats=" + url
}

// compactNearTheEnd has the gateway store a prefix for all but the last steps, and returns the whole prompt.
func compactNearTheEnd(b *testing.B, url, format string, steps []Step) prompt {
	b.Helper()
	prompt{format, Render(format, steps[:len(steps)-4])}.sending(b, url, "compacted")()
	return prompt{format, Render(format, steps)}
}

// addedTime returns the milliseconds that a gateway adds to a plain proxy's, and those of a round trip
// through encoding/json. The history grows by a round before each request, as an agent's does.
func addedTime(b *testing.B, p prompt, proxy, gateway, status string) (added, roundTrip float64) {
	b.Helper()
	rounds := 0
	grow := func() float64 {
		rounds++
		tag := fmt.Sprint("g", rounds, "x")
		p.body = Continue(p.format, p.body, tag, Work(tag, 1, 300))
		runtime.GC()
		return 0
	}
	medians := allInTurns(21, grow,
		func() float64 { return p.sending(b, proxy, "")() },
		func() float64 { return p.sending(b, gateway, status)() },
		func() float64 { return timing(1, roundTripping(b, input{data: p.body}))() },
	)
	return medians[2] - medians[1], medians[3]
}

func BenchmarkGatewayAddedTime(b *testing.B) {
	upstream := startProvider(b)
	proxy := startProxy(b, upstream)
	broker := startBroker(b)
	roomy := rig.StartGateway(b, upstream, broker, outOfReach)
	tight := rig.StartGateway(b, upstream, broker, "--threshold=100000", "--wait=1m")
	for _, format := range Formats() {
		p := compactNearTheEnd(b, tight.URL, format, longSession(format))
		what := fmt.Sprintf("Gateway adds to a growing %d KB of %s, ", len(p.body)/1000, format)
		added, roundTrip := addedTime(b, p, proxy, roomy.URL, "unchanged")
		report(figure{what + "below the threshold", "ms", added, roundTrip, "encoding/json", goal{most: 0.15}})
		added, roundTrip = addedTime(b, p, proxy, tight.URL, "extended")
		report(figure{what + "stored prefix", "ms", added, roundTrip, "encoding/json", goal{most: 0.15}})
		if format != "anthropic" {
			continue
		}
		p = compactNearTheEnd(b, tight.URL, format, session{rounds: 3350, lines: 40, skills: 3}.steps())
		tenfold, roundTrip := addedTime(b, p, proxy, tight.URL, "extended")
		what = fmt.Sprintf("The same at %d KB", len(p.body)/1000)
		report(figure{what, "ms", tenfold, roundTrip, "encoding/json", goal{most: 0.15}})
		report(figure{what, "ms", tenfold, added, "a tenth of the size", goal{most: 10}})
	}
}

func BenchmarkGatewayAfterTwentyCompactions(b *testing.B) {
	const format = "anthropic"
	gateway := rig.StartGateway(b, startProvider(b), startBroker(b), "--threshold=16000", "--wait=1m")
	steps := longSession("the old session")
	for n, compactions := 6, 0; compactions < 19; n += 2 {
		if n > len(steps)-30 {
			b.Fatalf("the session was compacted only %d times", compactions)
		}
		if _, status := (prompt{format, Render(format, steps[:n])}).send(b, gateway.URL); status == "compacted" {
			compactions++
		}
	}
	twenty := compactNearTheEnd(b, gateway.URL, format, steps)
	one := compactNearTheEnd(b, gateway.URL, format, longSession("the new session"))
	afterTwenty, afterOne := inTurns(301,
		twenty.sending(b, gateway.URL, "extended"),
		one.sending(b, gateway.URL, "extended"),
	)
	report(figure{"Gateway, 800 KB after 20 compactions", "ms", afterTwenty, afterOne, "after one", goal{most: 1.1}})
}

func BenchmarkGatewayChunkDelay(b *testing.B) {
	const chunks = 5000
	upstream, streams := startStreamingProvider(b, 1)
	chunk := []byte(`data: {"choices":[{"index":0,"delta":{"content":"a few more words"}}]}` + "\n\n")
	// Each chunk is timed from the provider's write to the agent's read, and the next follows only then.
	relaying := func(url string) func() float64 {
		_, body, err := prompt{"chat", Render("chat", User("Go."))}.open(b.Context(), url)
		Must(b, err)
		stream := <-streams
		received := make([]byte, len(chunk))
		return func() float64 {
			return milliseconds(func() {
				_, err := stream.Write(chunk)
				Must(b, err)
				Must(b, http.NewResponseController(stream).Flush())
				_, err = io.ReadFull(body, received)
				Must(b, err)
			})
		}
	}
	gateway := rig.StartGateway(b, upstream, outOfReach)
	samples := sampleInTurns(chunks, relaying(gateway.URL), relaying(startProxy(b, upstream)))
	for _, percent := range []int{50, 99} {
		ours, plain := percentile(samples[0], percent), percentile(samples[1], percent)
		report(figure{fmt.Sprintf("Gateway, a chunk's p%d", percent), "ms", ours, plain, "plain proxy", goal{}})
		report(figure{"The same, longer by", "ms", ours - plain, 1, "allowed", goal{most: 1}})
	}
}
