package queue

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/compactd/compactd/internal/embedded"
	"github.com/compactd/compactd/internal/events"
	. "github.com/compactd/compactd/internal/testkit"
)

var (
	testJob        = events.Job{Tenant: "acme", ID: "j"}
	requestSubject = testJob.WorkSubject(events.PrePass, events.Live)
	summarySubject = testJob.WorkSubject(events.Summarize, events.Live)

	// Two attempts at one input, and one at another.
	first      = Stamp{InputHash: "aa", Attempt: 1}
	second     = Stamp{InputHash: "aa", Attempt: 2}
	otherInput = Stamp{InputHash: "bb", Attempt: 2}
)

// largeBytes is above the server's default limit of 1 MiB on a message.
const largeBytes = 1200 << 10

// noise returns largeBytes bytes that do not compress.
func noise() []byte {
	data := make([]byte, largeBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// emptyServer connects to a new server that has no streams.
func emptyServer(t *testing.T) *Conn {
	t.Helper()
	return connectToNew(t, embedded.Config{})
}

func connectToNew(t *testing.T, config embedded.Config) *Conn {
	t.Helper()
	server, err := embedded.Start(t.Context(), config)
	Must(t, err)
	t.Cleanup(func() { Must(t, server.Close()) })
	nc, err := server.Connect()
	Must(t, err)
	t.Cleanup(nc.Close)
	conn, err := NewConn(nc)
	Must(t, err)
	return conn
}

// fixture is a new server with compactd's streams and no worker. Its methods stop the test on an error.
type fixture struct {
	t     *testing.T
	conn  *Conn
	store *Store
}

func newFixture(t *testing.T, settings Settings) fixture {
	t.Helper()
	settings.InMemory = true
	conn := emptyServer(t)
	store, err := conn.Setup(t.Context(), settings, slog.New(slog.DiscardHandler))
	Must(t, err)
	return fixture{t, conn, store}
}

// put packs and stores a message, and returns it as stored.
func (f fixture) put(subject string, stamp Stamp, body []byte) *Message {
	f.t.Helper()
	msg := nats.NewMsg(subject)
	msg.Data = body
	stamp.Write(msg.Header)
	Must(f.t, f.conn.Pack(f.t.Context(), msg, Packing{}))
	Must(f.t, f.conn.Publish(f.t.Context(), msg))
	return f.latest(subject)
}

func (f fixture) latest(subject string) *Message {
	f.t.Helper()
	m, err := f.store.Latest(f.t.Context(), subject)
	Must(f.t, err)
	return m
}

// remove takes a message away, as a worker's ack would.
func (f fixture) remove(subject string) {
	f.t.Helper()
	Must(f.t, f.store.purge(f.t.Context(), subject))
}

// answer offers a result for testJob, and reports whether it was stored.
func (f fixture) answer(stamp Stamp, retryable bool) bool {
	f.t.Helper()
	result := events.NewResult()
	result.InputDigest = stamp.InputHash
	result.Attempt = stamp.Attempt
	result.Retryable = retryable
	stored, err := f.store.PutResult(f.t.Context(), &Message{Subject: requestSubject}, result)
	Must(f.t, err)
	return stored
}

func (f fixture) deadLetter(event *Message) {
	f.t.Helper()
	why := events.Fail(events.DeadLettered, "it crashed")
	Must(f.t, f.store.DeadLetters().Put(f.t.Context(), event, events.Live, StampOf(event.Header), why))
}

func (f fixture) deadLetters(job events.Job) []DeadLetter {
	f.t.Helper()
	var letters []DeadLetter
	for letter, err := range f.store.DeadLetters().List(f.t.Context(), job) {
		Must(f.t, err)
		letters = append(letters, letter)
	}
	return letters
}

func (f fixture) count(stream string) uint64 {
	f.t.Helper()
	s, err := f.conn.js.Stream(f.t.Context(), stream)
	Must(f.t, err)
	return s.CachedInfo().State.Msgs
}

// wantError requires an error to match, or to be nil if want is.
func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}
