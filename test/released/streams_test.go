package released

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// tenant owns everything that the release stored.
const tenant = "acme"

// streamDump is one file in a folder of streams.
type streamDump struct {
	Config    jetstream.StreamConfig
	Consumers []jetstream.ConsumerConfig
	Messages  []*nats.Msg
}

func (r release) readDump(t *testing.T, name string) (dump streamDump) {
	t.Helper()
	Must(t, json.Unmarshal(r.stored(t, name), &dump))
	return dump
}

// deployment is a server that holds the release's streams, with today's client.
type deployment struct {
	*client.Client
	url string
	js  jetstream.JetStream
}

// load starts a server with the streams of the release's workers.
func (r release) load(t *testing.T) deployment {
	t.Helper()
	files, err := fs.Glob(os.DirFS(r.path("")), "streams/*.json")
	Must(t, err)
	return r.loadDumps(t, files...)
}

// loadDumps publishes the messages anew, so their age starts again and they never expire in a test.
func (r release) loadDumps(t *testing.T, files ...string) deployment {
	t.Helper()
	ctx := rig.Context(t)
	url := rig.Server(t)
	js, err := jetstream.New(rig.Connect(t, url))
	Must(t, err)
	for _, file := range files {
		dump := r.readDump(t, file)
		stream, err := js.CreateStream(ctx, dump.Config)
		Must(t, err)
		for _, consumer := range dump.Consumers {
			_, err := stream.CreateConsumer(ctx, consumer)
			Must(t, err)
		}
		for _, message := range dump.Messages {
			_, err := js.PublishMsg(ctx, message)
			Must(t, err)
		}
	}
	return deployment{Client: rig.Client(t, url, client.WithTenant(tenant)), url: url, js: js}
}

// modelFlags starts a model that repeats the goal of an earlier summary, if it is shown one.
func modelFlags(t *testing.T) []string {
	t.Helper()
	model := NewLLM(t, func(asked Asked) Answer {
		return Answer{Text: Summary + "\n" + regexp.MustCompile(releasedGoal).FindString(asked.Prompt)}
	})
	return []string{"--llm-model=stand-in", "--llm-base-url", model.URL}
}

// startWorker runs today's worker.
func (d deployment) startWorker(t *testing.T, args ...string) {
	t.Helper()
	rig.StartWorker(t, slices.Concat(args, modelFlags(t), []string{"--nats", d.url})...)
}

func (d deployment) publisher(t *testing.T, args ...string) rig.Finished {
	t.Helper()
	return rig.Publisher(t, append(args, "--nats", d.url, "--tenant", tenant)...)
}

func TestQueuedEventsAreAnswered(t *testing.T) {
	t.Parallel()
	since(t, v1, answerQueuedEvents)
}

func answerQueuedEvents(t *testing.T, r release) {
	d := r.load(t)
	d.startWorker(t)
	jobs := map[string]client.Status{
		"msgpack":           client.StatusPruned,
		"json":              client.StatusPruned,
		"compressed":        client.StatusPruned,
		"chunked":           client.StatusPruned,
		"json-chunked":      client.StatusPruned,
		"batch-lane":        client.StatusPruned,
		"handed-over-live":  client.StatusSummarized,
		"handed-over-batch": client.StatusSummarized,
	}
	if r != v1 {
		jobs["gemini"] = client.StatusPruned
	}
	for id, want := range jobs {
		t.Run(id, func(t *testing.T) {
			result, err := d.Wait(rig.Context(t), client.Job{ID: id})
			Must(t, err)
			// What an earlier release folded may now get a summary, since the worker has a model.
			if result.Status != client.StatusSummarized {
				Equal(t, "status", result.Status, want)
			}
			Has(t, Read(result.Transcript).Text("user"), "Job "+id+".")
		})
	}

	t.Run("every field is read", func(t *testing.T) {
		// The digest covers the settings, and the release put its own in the event's header.
		var digest string
		for _, event := range r.readDump(t, "streams/COMPACT_REQUEST_LIVE.json").Messages {
			if event.Subject == "compact.request.live.acme.msgpack" {
				digest = event.Header.Get("Compactd-Digest")
			}
		}
		result, err := d.Wait(rig.Context(t), client.Job{ID: "msgpack"})
		Must(t, err)
		Equal(t, "digest", result.InputDigest, digest)
		Equal(t, "attempt", result.Attempt, 2)
		Has(t, Read(result.Transcript).Text("user"), "Count the crates")
	})

	t.Run("a JSON event gets plain JSON and the released headers", func(t *testing.T) {
		const read = "$JS.API.DIRECT.GET.COMPACT_RESULT.compact.result.acme.json"
		reply, err := d.js.Conn().RequestWithContext(rig.Context(t), read, nil)
		Must(t, err)
		Equal(t, "the body is JSON", json.Valid(reply.Data), true)
		for name, want := range map[string]string{
			"Content-Type":       "application/json",
			"Compactd-Status":    "pruned",
			"Compactd-Retryable": "false",
			"Compactd-Attempt":   "1",
		} {
			Equal(t, name, reply.Header.Get(name), want)
		}
		Has(t, string(reply.Data), `"input_digest":"`+reply.Header.Get("Compactd-Digest")+`"`)
	})
}

func TestATimerAnswersItsOverdueJob(t *testing.T) {
	t.Parallel()
	since(t, v2, func(t *testing.T, r release) {
		d := r.load(t)
		// This worker takes nothing from the summarize stream, so only the timer can lead it to the job.
		d.startWorker(t, "--stages=prepass")
		result, err := d.Wait(rig.Context(t), client.Job{ID: "overdue"})
		Must(t, err)
		Equal(t, "status", result.Status, client.StatusOverThreshold)
		Has(t, result.Reason, "deadline_passed")
		Has(t, Read(result.Transcript).Text("user"), "Job overdue.")
	})
}

func TestStoredResultsReadAsTheyDid(t *testing.T) {
	t.Parallel()
	since(t, v1, readStoredResults)
}

func readStoredResults(t *testing.T, r release) {
	d := r.load(t)
	var results map[string]struct {
		Fields   client.Result
		Checksum string `json:"transcript_sha256"`
	}
	Must(t, json.Unmarshal(r.stored(t, "results.json"), &results))
	for id, want := range results {
		t.Run(id, func(t *testing.T) {
			got, err := d.Result(rig.Context(t), client.Job{ID: id})
			if !errors.Is(err, client.ErrFailed) {
				Must(t, err)
			}
			Equal(t, "fields", JSON(got), JSON(want.Fields))
			Equal(t, "transcript", fmt.Sprintf("%x", sha256.Sum256(got.Transcript)), want.Checksum)
		})
	}
}

func TestADeadLetterIsListedAndRedriven(t *testing.T) {
	t.Parallel()
	since(t, v1, redriveDeadLetter)
}

func redriveDeadLetter(t *testing.T, r release) {
	d := r.load(t)
	Has(t, d.publisher(t, "dead", "list", "--json").Exits(t, 0).Out, `"job_id": "dead"`, "dead_lettered: ")
	d.publisher(t, "dead", "redrive", "dead").Exits(t, 0)
	d.startWorker(t)
	result, err := d.Wait(rig.Context(t), client.Job{ID: "dead", Attempt: 2})
	Must(t, err)
	Has(t, Read(result.Transcript).Text("user"), "Job dead.")
}

func TestABatchResumesWithoutRedoingWork(t *testing.T) {
	t.Parallel()
	since(t, v1, resumeBatch)
}

func resumeBatch(t *testing.T, r release) {
	d := r.load(t)
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(r.path("batch"))))
	batch := []string{"batch", filepath.Join(dir, "in"), "--out", filepath.Join(dir, "out"), "--threshold=1000"}
	lastQueued := func() uint64 {
		stream, err := d.js.Stream(rig.Context(t), "COMPACT_REQUEST_BATCH")
		Must(t, err)
		return stream.CachedInfo().State.LastSeq
	}

	before := lastQueued()
	d.publisher(t, append(batch, "--detach")...)
	Equal(t, "jobs queued beside the release's detached one", lastQueued()-before, 0)

	d.startWorker(t)
	const oneIsOverThreshold = 3
	tally := d.publisher(t, batch...).Exits(t, oneIsOverThreshold).Err
	Has(t, regexp.MustCompile(` +`).ReplaceAllString(tally, " "), "already done 2\n", "pruned 1\n")
	Has(t, rig.ReadFile(t, filepath.Join(dir, "out", "detached.json")), "Job detached.")
	for _, name := range []string{"out/pruned.json", "out/sub/over.json"} {
		Equal(t, name, rig.ReadFile(t, filepath.Join(dir, name)), string(r.stored(t, "batch/"+name)))
	}
}
