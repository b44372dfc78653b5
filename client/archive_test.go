package client_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/llm"
	"github.com/compactd/compactd/internal/queue"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/worker"
)

func archived(transcript []byte) client.Request {
	return client.Request{
		Transcript: transcript, Threshold: 8000, Options: client.Options{Archive: true, Thinking: client.ThinkingKeep},
	}
}

func TestTenCompactionsKeepEveryPromiseAndRestore(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, NewLLM(t, nil), llm.Config{})})
	ctx, c := rig.Context(t), rig.Client(t, url)
	userQuote := regexp.MustCompile(`(?s)<earlier_message>.*?</earlier_message>\n`)
	for _, format := range Formats() {
		original := Render(format, System("Be careful."), User("Begin."), Skill("doc", 300),
			Todos("Ship", "pending"), Say("Ready."), User("Go."))
		current, statuses := original, map[client.Status]int{}
		var handoffs []int
		grow := func(tag string, steps ...any) {
			original, current = Continue(format, original, tag, steps...), Continue(format, current, tag, steps...)
		}
		for round := range 10 {
			tag := fmt.Sprint("r", round, "_")
			grow(tag, Work(tag, 20, 400), Talk(tag, 7, 400), Say("Over to you.").Thinking("done"))
			result, err := c.Compact(ctx, archived(current))
			Must(t, err)
			grow(tag+"meanwhile", User("request "+tag))
			current, err = result.Splice(current)
			Must(t, err)

			out := Read(current)
			statuses[result.Status]++
			Equal(t, "flaws", JSON(out.Flaws()), JSON(Read(original).Flaws()))
			Has(t, out.Text(), "Be careful.", "request "+tag)
			for _, once := range []string{
				"[CONTEXT SUMMARY]:", "## Skill Safety Rule", "reload with skill_view(name='doc')",
				"Ship (pending)", "- skill_view(name='doc')",
			} {
				Equal(t, once, strings.Count(out.Text(), once), 1)
			}
			handoff, _, _ := strings.Cut(out.Text("user"), "[END OF CONTEXT SUMMARY]")
			// Each round adds to the user's words, which are quoted for as long as there is room.
			handoffs = append(handoffs, tokens.Estimate(userQuote.ReplaceAllString(handoff, "")))
			restored, err := c.Restore(ctx, current)
			Must(t, err)
			Equal(t, fmt.Sprint(format, " restored after round ", round), string(restored) == string(original), true)
		}
		Equal(t, "every round compacted, in both ways",
			statuses[client.StatusPruned]*statuses[client.StatusSummarized] > 0 && len(statuses) == 2, true)
		early := max(handoffs[4], handoffs[5], handoffs[6])
		late := max(handoffs[7], handoffs[8], handoffs[9])
		if late > early*105/100 {
			t.Errorf("the handoff grows: %v", handoffs)
		}
		_, err := c.Restore(ctx, bytes.Replace(current, []byte("Over to you."), []byte("Edited."), 1))
		is(t, err, client.ErrEdited)
	}
}

func TestEveryStubAndEntryCanBeRecalled(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{})
	ctx, c := rig.Context(t), rig.Client(t, url)
	for _, format := range Formats() {
		read := func(path string) Call { return Calling("read_file", Prose(path, 5000), "path", path) }
		result, err := c.Compact(ctx, archived(Render(format, User("Go."), Tool("write_file",
			"ok", "path", "w.go", "content", Prose("w", 5000)), Do(read("a.go"), read("b.go")), Work("z", 2, 9))))
		Must(t, err)
		ref := func(after string) string {
			reference := regexp.MustCompile(after + `.*recall ([\d:.-]+)`)
			return reference.FindStringSubmatch(Read(result.Transcript).Text())[1]
		}
		for _, path := range []string{"a.go", "b.go"} {
			text, err := c.Recall(ctx, ref(`pruned: #\d read_file `+path))
			Must(t, err)
			Equal(t, path, text == Prose(path, 5000), true)
		}
		page, err := c.HandleRecall(ctx, []byte(`{"ref":"`+ref("#1 write_file w.go")+`","limit":90}`))
		Must(t, err)
		Has(t, page, "call write_file]", Prose("w", 5000)[:20], "call again with offset 90")
		_, err = c.Recall(ctx, ref("#1 write_file w.go")+"999")
		is(t, err, client.ErrBadRef)

		tool, err := client.RecallTool(format)
		Must(t, err)
		Equal(t, "the tool is JSON that the handoff names", json.Valid(tool) &&
			bytes.Contains(result.Transcript, []byte(client.RecallToolName)), true)
	}
}

func TestACompactionRenewsWhatItStillNeeds(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	// Pieces younger than a hundredth of this are not written again.
	rig.Worker(t, url, worker.Config{Streams: queue.Settings{ArchiveTTL: 30 * time.Second}})
	ctx, c := rig.Context(t), rig.Client(t, url)
	js, err := jetstream.New(rig.Connect(t, url))
	Must(t, err)
	stream, err := js.Stream(ctx, "COMPACT_ARCHIVE")
	Must(t, err)
	noise := make([]byte, 2<<20) // so that the piece has chunks
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)

	first, err := c.Compact(ctx, archived(Render("chat", User("Go."),
		Tool("read_file", base64.StdEncoding.EncodeToString(noise), "path", "big"), Work("a", 2, 9))))
	Must(t, err)
	info, err := stream.Info(ctx)
	Must(t, err)
	rig.Eventually(t, "the pieces are old enough", func() bool {
		return time.Since(info.State.LastTime) > 400*time.Millisecond
	})
	second, err := c.Compact(ctx, archived(Continue("chat", first.Transcript, "x", Work("b", 20, 500))))
	Must(t, err)

	// As if all that the first compaction wrote had reached its age.
	Must(t, stream.Purge(ctx, jetstream.WithPurgeSequence(info.State.LastSeq+1)))
	_, err = c.Restore(ctx, second.Transcript)
	Must(t, err)
	Must(t, stream.Purge(ctx))
	_, err = c.Restore(ctx, second.Transcript)
	is(t, err, client.ErrExpired)
}

func TestRestoreReadsAFormatThatTheJobNamed(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{})
	ctx, c := rig.Context(t), rig.Client(t, url)
	var body map[string]json.RawMessage
	Must(t, json.Unmarshal(Render("chat", User("Go."), Work("w", 20, 600)), &body))
	for _, member := range []string{"input", "contents"} {
		request := archived(fmt.Appendf(nil, `{%q:%s}`, member, body["messages"]))
		request.Format = "chat"
		result, err := c.Compact(ctx, request)
		Must(t, err)
		restored, err := c.Restore(ctx, result.Transcript)
		Must(t, err)
		Equal(t, "restored from "+member, bytes.Equal(restored, request.Transcript), true)
	}
	_, err := c.Restore(ctx, []byte("not a transcript"))
	is(t, err, client.ErrInvalid)
}

func TestTheModelAndTheCallerSearchAcrossCompactionsAndOtherTenantsCannot(t *testing.T) {
	t.Parallel()
	url := rig.Server(t)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, NewLLM(t, nil), llm.Config{})})
	ctx, c := rig.Context(t), rig.Client(t, url)
	const line = "replica-7 lagged by 4120 ms"
	body := Render(
		"anthropic",
		User("Go."),
		Tool("read_file", Prose("a", 300)+"\n"+line+"\n"+Prose("b", 300), "path", "f"),
	)
	_, err := c.Search(ctx, body, "replica")
	is(t, err, client.ErrNotArchived)
	for _, tag := range []string{"a", "b", "c"} {
		result, err := c.Compact(ctx, archived(Continue("anthropic", body, tag, Work(tag, 4, 400), Talk(tag, 22, 400))))
		Must(t, err)
		Equal(t, "status", result.Status, client.StatusSummarized)
		body = result.Transcript
	}
	Lacks(t, string(body), line)

	answer, err := c.Search(ctx, body, "replica lagged")
	Must(t, err)
	Has(t, answer, "#1 the result of read_file f:", line)
	ref := regexp.MustCompile(`range of them: recall (\S+)`).FindStringSubmatch(Read(body).Text())[1]
	handled, err := c.HandleRecall(ctx, []byte(JSON(Object("ref", ref, "query", "replica lagged"))))
	Must(t, err)
	Equal(t, "the tool's answer", handled, answer)

	_, err = c.HandleRecall(ctx, []byte(`{"query":"replica"}`))
	is(t, err, client.ErrBadRef)
	_, err = c.Search(ctx, []byte("no transcript"), "replica")
	is(t, err, client.ErrInvalid)
	_, err = rig.Client(t, url, client.WithTenant("other")).Search(ctx, body, "replica")
	is(t, err, client.ErrExpired)
}
