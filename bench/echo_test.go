package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// The echo is the least that a durable round trip can cost: the payload is queued, fetched and
// stored again. It shares no code with compactd, and has no tracing, logs, digests or checks.

// echoVariable makes this program an echo worker of the server that it names.
const echoVariable = "BENCH_ECHO_URL"

// startEcho starts an echo worker as a process, and returns a function that sends it one job.
func startEcho(b *testing.B, url string) func(input) error {
	b.Helper()
	self, err := os.Executable()
	Must(b, err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), echoVariable+"="+url, "GOGC=400") // as a worker sets it
	rig.Start(b, cmd).Await(b, "(ready)")

	nc := rig.Connect(b, url)
	js, err := jetstream.New(nc)
	Must(b, err)
	return func(in input) error {
		id := rand.Text()
		echoes, err := nc.SubscribeSync("echo.result." + id)
		if err != nil {
			return err
		}
		if _, err := js.Publish(b.Context(), "echo.request."+id, in.data); err != nil {
			return err
		}
		if _, err := echoes.NextMsgWithContext(b.Context()); err != nil {
			return err
		}
		return echoes.Unsubscribe()
	}
}

// serveEcho runs until it fails or is killed.
func serveEcho(url string) error {
	ctx := context.Background()
	nc, err := nats.Connect(url, nats.NoReconnect())
	if err != nil {
		return err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	for _, stream := range []jetstream.StreamConfig{
		{Name: "ECHO_REQUEST", Subjects: []string{"echo.request.*"}, Retention: jetstream.WorkQueuePolicy},
		{Name: "ECHO_RESULT", Subjects: []string{"echo.result.*"}},
	} {
		if _, err := js.CreateStream(ctx, stream); err != nil {
			return err
		}
	}
	consumer, err := js.CreateConsumer(ctx, "ECHO_REQUEST", jetstream.ConsumerConfig{Durable: "echo"})
	if err != nil {
		return err
	}
	failed := make(chan error)
	for range 2 * runtime.GOMAXPROCS(0) { // as many slots as a worker has
		go func() { failed <- echo(ctx, js, consumer) }()
	}
	fmt.Println("ready")
	return <-failed
}

func echo(ctx context.Context, js jetstream.JetStream, consumer jetstream.Consumer) error {
	for {
		msg, err := consumer.Next(jetstream.FetchMaxWait(time.Hour))
		if err != nil {
			return err
		}
		if _, err := js.Publish(ctx, strings.Replace(msg.Subject(), "request", "result", 1), msg.Data()); err != nil {
			return err
		}
		if err := msg.Ack(); err != nil {
			return err
		}
	}
}
