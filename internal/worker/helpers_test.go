package worker_test

import (
	"bytes"
	"encoding/base64"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func prunable() client.Request {
	return client.Request{Transcript: Render("chat", User("Go."), Work("a", 9, 500)), Threshold: 3000}
}

func needsSummary(tag string) client.Request {
	return client.Request{Transcript: Render("chat", User("Go."), Talk(tag, 12, 400)), Threshold: 3000}
}

// noise returns so many random bytes in base64, which is text that hardly compresses.
func noise(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

// stalledLLM answers once release is closed, and says on asked when a request has arrived.
func stalledLLM(t *testing.T) (standIn *LLM, asked, release chan struct{}) {
	t.Helper()
	asked, release = make(chan struct{}, 100), make(chan struct{})
	return NewLLM(t, func(a Asked) Answer {
		asked <- struct{}{}
		select {
		case <-release:
		case <-a.Gone:
		}
		return Answer{Text: Summary}
	}), asked, release
}

// logThatSignals returns a log, and a channel that gets a value once a line has the phrase.
func logThatSignals(phrase string) (*slog.Logger, <-chan struct{}) {
	w := signallingWriter{phrase, make(chan struct{}, 1)}
	return slog.New(slog.NewTextHandler(w, nil)), w.seen
}

type signallingWriter struct {
	phrase string
	seen   chan struct{}
}

func (w signallingWriter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(w.phrase)) {
		select {
		case w.seen <- struct{}{}:
		default:
		}
	}
	return len(line), nil
}

// sendRaw publishes as a program in another language would, and returns the stored result.
func sendRaw(t *testing.T, url, id string, header nats.Header, body []byte) (*queue.Message, *events.Result) {
	t.Helper()
	ctx, job := rig.Context(t), events.Job{Tenant: "default", ID: id}
	conn, err := queue.NewConn(rig.Connect(t, url))
	Must(t, err)
	waiter, err := conn.Listen(ctx, job)
	Must(t, err)
	defer waiter.Close()
	Must(t, conn.Publish(ctx, &nats.Msg{Subject: "compact.request.live.default." + id, Header: header, Data: body}))
	stored, err := waiter.Wait(queue.Stamp{}, true, time.Minute)
	Must(t, err)
	data, err := conn.Unpack(ctx, stored)
	Must(t, err)
	result, err := queue.CodecOf(stored.Header).DecodeResult(data)
	Must(t, err)
	return stored, result
}

func jetStream(t *testing.T, url string) jetstream.JetStream {
	t.Helper()
	js, err := jetstream.New(rig.Connect(t, url))
	Must(t, err)
	return js
}

func streamInfo(t *testing.T, js jetstream.JetStream, name string) *jetstream.StreamInfo {
	t.Helper()
	stream, err := js.Stream(rig.Context(t), name)
	Must(t, err)
	return stream.CachedInfo()
}
