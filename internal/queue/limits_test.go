package queue

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/metrics"
	. "github.com/compactd/compactd/internal/testkit"
)

const mib = 1 << 20

// configuredServer connects to a new server with these lines of configuration, as the user u if they have one.
func configuredServer(t *testing.T, config string) *Conn {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nats.conf")
	Must(t, os.WriteFile(path, []byte(config), 0o600))
	options, err := server.ProcessConfigFile(path)
	Must(t, err)
	options.JetStream = true
	options.StoreDir = t.TempDir()
	options.DontListen = true
	options.NoSigs = true
	s, err := server.NewServer(options)
	Must(t, err)
	s.Start()
	t.Cleanup(s.WaitForShutdown)
	t.Cleanup(s.Shutdown)
	Equal(t, "the server started", s.ReadyForConnections(time.Minute), true)
	nc, err := nats.Connect("", nats.InProcessServer(s), nats.UserInfo("u", "p"),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	Must(t, err)
	t.Cleanup(nc.Close)
	conn, err := NewConn(nc)
	Must(t, err)
	return conn
}

func accountWith(limits string) string {
	return "accounts {A: {jetstream: {" + limits + "}, users: [{user: u, password: p}]}}"
}

func userDenied(subject string) string {
	return `authorization {users: [{user: u, password: p, permissions: {publish: {deny: ["` + subject + `"]}}}]}`
}

// setUp returns a fixture on a connection, and what the setup logged.
func setUp(t *testing.T, conn *Conn, settings Settings) (fixture, string) {
	t.Helper()
	var log strings.Builder
	store, err := conn.Setup(t.Context(), settings, slog.New(slog.NewTextHandler(&log, nil)))
	Must(t, err)
	return fixture{t, conn, store}, log.String()
}

func (f fixture) status() metrics.Queue {
	f.t.Helper()
	status, err := f.store.Status(f.t.Context())
	Must(f.t, err)
	return status
}

// totalLimit adds up the streams' limits, and requires each to have one.
func (f fixture) totalLimit() (total int64) {
	f.t.Helper()
	for _, usage := range f.status().Storage {
		Equal(f.t, usage.Stream+" has a limit", usage.Limit > 0, true)
		total += usage.Limit
	}
	return total
}

// fill submits jobs until one is refused, and returns how many were accepted.
func (f fixture) fill(lane events.Lane, body []byte) (int, error) {
	for n := 0; ; n++ {
		job := events.Job{Tenant: "acme", ID: fmt.Sprint(lane, len(body), "-", n)}
		if err := f.conn.Enqueue(f.t.Context(), job, lane, first, body); err != nil {
			return n, err
		}
	}
}

func (f fixture) putResult(id string, transcript []byte) (bool, error) {
	result := events.NewResult()
	result.Transcript = transcript
	event := &Message{Subject: events.Job{Tenant: "acme", ID: id}.WorkSubject(events.PrePass, events.Live)}
	return f.store.PutResult(f.t.Context(), event, result)
}

// releasedStreams creates the streams as the first release did, with no byte limits.
func releasedStreams(t *testing.T, conn *Conn) {
	t.Helper()
	for _, config := range (Settings{}).withDefaults().streams() {
		config.Compression = jetstream.NoCompression
		if config.MaxAge > 0 {
			config.Discard = jetstream.DiscardOld
		}
		_, err := conn.js.CreateStream(t.Context(), config)
		Must(t, err)
	}
}

func TestWorkersThatStartTogetherAgreeOnLimits(t *testing.T) {
	t.Parallel()
	const sizes = "jetstream {max_file_store: 400MB, max_memory_store: 200MB}\n"
	for name, c := range map[string]struct {
		config            string
		settings          Settings
		leastMiB, mostMiB int64
	}{
		"half the server's disk":     {sizes, Settings{}, 174, 200},
		"half the server's memory":   {sizes, Settings{InMemory: true}, 87, 100},
		"what the operator gives":    {sizes, Settings{MaxStorage: 300 * mib}, 299, 300},
		"nine tenths of the account": {sizes + accountWith("max_file: 100MB"), Settings{}, 89, 90},
		"limits are required":        {sizes + accountWith("max_bytes_required: true"), Settings{}, 174, 200},
		"a cap on each stream": {
			sizes + accountWith("max_file: 100MB, disk_max_stream_bytes: 1MB"), Settings{}, 9, 10,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := configuredServer(t, c.config)
			var workers sync.WaitGroup
			for range 3 {
				workers.Go(func() {
					_, err := conn.Setup(t.Context(), c.settings, slog.New(slog.DiscardHandler))
					wantError(t, err, nil)
				})
			}
			workers.Wait()
			f, log := setUp(t, conn, c.settings)
			Equal(t, "warnings", log, "")
			if total := f.totalLimit() / mib; total < c.leastMiB || total > c.mostMiB {
				t.Errorf("the limits add up to %d MiB, want %d to %d", total, c.leastMiB, c.mostMiB)
			}
		})
	}
}

func TestAnAccountsLimitIsCountedForOneReplica(t *testing.T) {
	tier := jetstream.Tier{Store: 300, Limits: jetstream.AccountLimits{MaxStore: 900}}
	three := jetstream.StreamConfig{Replicas: 3}
	Equal(t, "one limit", allowanceOf(&jetstream.AccountInfo{Tier: tier}, three), allowance{limit: 300, used: 100})
	tiered := &jetstream.AccountInfo{Tiers: map[string]jetstream.Tier{"R3": tier}}
	Equal(t, "tiers", allowanceOf(tiered, three), allowance{limit: 900, used: 100})
}

func TestBatchWorkLeavesRoomForLiveJobsAndResults(t *testing.T) {
	t.Parallel()
	f, _ := setUp(t, configuredServer(t, accountWith("max_file: 50MB")), Settings{})
	// Large jobs come first: once small ones have filled the lane, a large one is refused before it stores a chunk.
	fills := []struct {
		stream string
		body   []byte
	}{
		{blobStream, noise()},
		{"COMPACT_REQUEST", noise()[:100<<10]},
	}
	for _, lane := range []events.Lane{events.Batch, events.Live} {
		for _, fill := range fills {
			accepted, err := f.fill(lane, fill.body)
			Equal(t, "some were accepted", accepted > 0, true)
			wantError(t, err, ErrStorageFull)
			wantError(t, err, ErrFull)
			Has(t, err.Error(), fill.stream, "--max-storage-mib")
		}
	}
	Must(t, f.store.Check(t.Context()))
	_, err := f.putResult("large", noise())
	Must(t, err)
}

func TestAJobThatCanNeverFitIsNotToldToWait(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{MaxStorage: 10 * mib})
	_, err := f.fill(events.Batch, noise())
	Has(t, err.Error(), "can ever give it")
	Equal(t, "full", errors.Is(err, ErrFull), false)
}

func TestASenderKeepsToItsShareWhileNoWorkerRuns(t *testing.T) {
	t.Parallel()
	conn := emptyServer(t)
	store := conn.Store()
	store.settings = Settings{MaxStorage: 50 * mib}.withDefaults()
	Must(t, store.Repair(t.Context())) // the streams, and nobody who answers
	accepted, err := fixture{t, conn, store}.fill(events.Batch, noise())
	wantError(t, err, ErrStorageFull)
	Equal(t, "jobs in half of 10 MiB", accepted, 4)
}

func TestTheOldestResultsMakeRoomAndTheirClientIsTold(t *testing.T) {
	t.Parallel()
	for name, transcript := range map[string][]byte{"inline": noise()[:500<<10], "chunked": noise()} {
		f := newFixture(t, Settings{MaxStorage: 20 * mib})
		f.store.room.grace = 0
		queued := f.put(requestSubject, first, noise())
		for n := range 20 {
			_, err := f.putResult(fmt.Sprint(n), transcript)
			Must(t, err)
		}
		_, err := f.conn.Find(t.Context(), events.Job{Tenant: "acme", ID: "0"}, first)
		Has(t, name+fmt.Sprint(err), "dropped to make room")
		for _, kept := range []*Message{queued, f.latest("compact.result.acme.19")} {
			_, err = f.store.Unpack(t.Context(), kept)
			Must(t, err)
		}
	}
}

func TestAFloodOfLargeResultsDisplacesOnlyItsOwnTenants(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{MaxStorage: 40 * mib})
	f.store.room.grace = 0
	quiet, result := events.Job{Tenant: "quiet", ID: "j"}, events.NewResult()
	result.Transcript = noise()
	_, err := f.store.PutResult(t.Context(), &Message{Subject: quiet.WorkSubject(events.PrePass, events.Live)}, result)
	Must(t, err)
	for n := range 20 {
		_, err := f.putResult(fmt.Sprint(n), noise())
		Must(t, err)
	}
	_, err = f.store.Unpack(t.Context(), f.latest(quiet.ResultSubject()))
	Must(t, err)
}

func TestFailedWritesLeaveNoChunks(t *testing.T) {
	t.Parallel()
	const chunksOfOne = 3
	f := newFixture(t, Settings{MaxStorage: 10 * mib})
	_, err := f.putResult("a", noise())
	Must(t, err)
	_, err = f.putResult("b", noise())
	wantError(t, err, ErrStorageFull)
	Equal(t, "after a result that did not fit", f.count(blobStream), chunksOfOne)

	f = newFixture(t, Settings{LiveBacklog: 1})
	for _, transcript := range [][]byte{noise(), noise(), noise()[1:]} {
		_, err = f.putResult("a", transcript)
		Must(t, err)
	}
	Equal(t, "after results that came second", f.count(blobStream), chunksOfOne)
	_, err = f.fill(events.Live, noise())
	wantError(t, err, ErrFull)
	Equal(t, "full by count is not full storage", errors.Is(err, ErrStorageFull), false)
	Equal(t, "after one job accepted and one refused", f.count(blobStream), 2*chunksOfOne)
}

func TestReleasedStreamsGetLimitsOnRequestAndLoseNothing(t *testing.T) {
	t.Parallel()
	conn := configuredServer(t, "jetstream {max_file_store: 40MB}")
	releasedStreams(t, conn)
	f, log := setUp(t, conn, Settings{})
	Has(t, log, "no byte limit", "--update-streams")
	const results = 20
	for n := range results {
		_, err := f.putResult(fmt.Sprint(n), noise()[:500<<10])
		Must(t, err)
	}
	_, log = setUp(t, conn, Settings{Update: true})
	Has(t, log, "holds too much", "streams=[COMPACT_RESULT]")
	f, log = setUp(t, conn, Settings{Update: true, MaxStorage: 35 * mib})
	Equal(t, "warnings", log, "")
	Equal(t, "limits in MiB", (f.totalLimit()+100)/mib, 35)
	Equal(t, "results", f.count(resultStream), results)
}

func TestCheckNamesWhatIsFull(t *testing.T) {
	t.Parallel()
	for cause, config := range map[string]string{
		"account is at": accountWith("max_file: 4MB"), "server is at": "jetstream {max_file_store: 4MB}",
	} {
		conn := configuredServer(t, config)
		releasedStreams(t, conn)
		f, _ := setUp(t, conn, Settings{})
		Must(t, f.store.Check(t.Context()))
		_, err := f.fill(events.Batch, noise()[:100<<10])
		Has(t, fmt.Sprint(err), cause)
		wantError(t, f.store.Check(t.Context()), ErrStorageFull)
	}
}

func TestOnlyASenderThatAllowsItGetsASmallResultCompressed(t *testing.T) {
	t.Parallel()
	for accepts, want := range map[string]string{"": "", "identity": "", "zstd": "zstd"} {
		f := newFixture(t, Settings{})
		result := events.NewResult()
		result.Transcript = []byte(strings.Repeat("word ", 2000))
		event := &Message{Subject: requestSubject, Header: nats.Header{HeaderAccept: {accepts}}}
		_, err := f.store.PutResult(t.Context(), event, result)
		Must(t, err)
		stored := f.latest(testJob.ResultSubject())
		Equal(t, "encoding", stored.Header.Get(HeaderEncoding), want)
		body, err := f.conn.Unpack(t.Context(), stored)
		Must(t, err)
		Has(t, string(body), string(result.Transcript))
	}
}

func TestASubmissionDisplacesNoResult(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{MaxStorage: 20 * mib})
	f.store.room.grace = 0
	for _, id := range []string{"a", "b"} {
		_, err := f.putResult(id, noise())
		Must(t, err)
	}
	for _, lane := range events.Lanes() {
		Equal(t, "the answer", f.store.room.admitChunks(t.Context(), "acme", lane, largeBytes), answerFull)
	}
	Equal(t, "results", f.count(resultStream), 2)
}

func TestARefusedHandOverLeavesNoChunks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Settings{LiveBacklog: 1})
	f.put(events.Job{Tenant: "acme", ID: "ahead"}.WorkSubject(events.Summarize, events.Live), first, []byte("x"))
	justFitted := &Message{Subject: requestSubject, Header: nats.Header{}, Data: noise()[:f.conn.inlineLimit()+1]}
	wantError(t, f.store.HandOver(t.Context(), justFitted, events.Live, first), ErrFull)
	Equal(t, "chunks", f.count(blobStream), 0)

	chunked := f.put(requestSubject, first, noise())
	wantError(t, f.store.HandOver(t.Context(), chunked, events.Live, first), ErrFull)
	_, err := f.store.Unpack(t.Context(), chunked)
	Must(t, err)
}

func TestTimersComeOnOnceThereIsRoomForThem(t *testing.T) {
	t.Parallel()
	conn := configuredServer(t, "jetstream {max_file_store: 100MB}")
	settings := Settings{MaxStorage: 100 * mib}
	_, err := conn.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "OTHER", MaxBytes: mib / 2})
	Must(t, err)
	f, log := setUp(t, conn, settings)
	Has(t, log, "timers are off")
	Must(t, conn.js.DeleteStream(t.Context(), "OTHER"))
	Must(t, f.store.Repair(t.Context()))
	Equal(t, "timers are on", f.store.DeadlineConsumer() != nil, true)
}
