package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func work(tag string) []byte { return Render("chat", User("Go."), Work(tag, 9, 500)) }

// tree writes files that the pre-pass can shrink, and files that need a summary.
func tree(t *testing.T, pruned, summarized int) (dir, out string) {
	t.Helper()
	dir = t.TempDir()
	for i := range pruned {
		write(t, filepath.Join(dir, "a b", fmt.Sprint(i, ".json")), work(fmt.Sprint("w", i)))
	}
	for i := range summarized {
		write(t, filepath.Join(dir, "talk", fmt.Sprint(i, ".json")), talk(fmt.Sprint("t", i)))
	}
	return dir, filepath.Join(dir, "out")
}

func (f finished) shows(t *testing.T, rows ...string) {
	t.Helper()
	Has(t, regexp.MustCompile(` +`).ReplaceAllString(f.err, " "), rows...)
}

func TestABatchDoesOnlyWhatIsLeft(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 4, 1)
	bad := write(t, filepath.Join(dir, "bad.jsonl"), []byte("{\"role\":\"user\"}\nnonsense\n"))
	write(t, filepath.Join(dir, "notes.txt"), nil)
	batch := func(more ...string) finished {
		return publisher(t, append([]string{"batch", dir, "--out", out, "--threshold=3000"}, more...)...)
	}

	batch("--dry-run").exits(t, 1).shows(t, "would need the LLM 1\n", "pruned 4\n", "LLM tokens, about 5,")
	_, err := os.Stat(out)
	Equal(t, "a dry run writes nothing", os.IsNotExist(err), true)
	batch().exits(t, 1).shows(t, "bad.jsonl: line 2", "failed 1\n", "pruned 4\n", "over_threshold 1\n", "LLM calls avoided 4\n", "ignored (other extensions) 1\n")
	Has(t, read(t, filepath.Join(out, "a b", "3.json")), "[pruned: ")

	Must(t, os.Remove(bad))
	batch().exits(t, 3).shows(t, "already done 5\n")
	write(t, filepath.Join(dir, "a b", "0.json"), work("changed"))
	Must(t, os.Remove(filepath.Join(out, "a b", "1.json")))
	batch("--llm-model=m", "--llm-base-url", NewLLM(t, nil).URL).exits(t, 0).shows(t, "already done 2\n", "pruned 2\n", "summarized 1\n", "LLM calls made 1\n")
	batch("--target=1400").exits(t, 3).shows(t, "pruned 4\n")
	publisher(t, "batch", dir, "--out", dir, "--threshold=9").exits(t, 2)
}

func TestAKilledBatchPaysForNoSummaryTwice(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 20, 6)
	release := make(chan struct{})
	standIn := NewLLM(t, func(Asked) Answer { <-release; return Answer{Text: Summary} })
	_, url := startWorker(t, "--embedded", "--listen=127.0.0.1:0", "--batch-backlog=6", "--llm-model=m", "--llm-base-url", standIn.URL)
	args := []string{"batch", dir, "--out", out, "--threshold=3000", "--nats", url}

	killed := start(t, command(t, "publisher", args...))
	rig.Eventually(t, "all that can finish has", func() bool {
		journal, _ := os.ReadFile(filepath.Join(out, ".compactd-batch"))
		return len(standIn.Requests()) == 6 && strings.Count(string(journal), "pruned") == 20
	})
	Has(t, publisher(t, args...).exits(t, 1).err, "another batch is writing")
	killed.stop(syscall.SIGKILL)
	close(release)
	publisher(t, args...).exits(t, 0).shows(t, "already done 20\n", "summarized 6\n")
	Equal(t, "LLM calls", len(standIn.Requests()), 6)
}

func TestABatchCanDetachCancelAndCollect(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 5, 0)
	_, url := startWorker(t, "--embedded", "--listen=127.0.0.1:0", "--lanes=live")
	run := func(args ...string) finished {
		return publisher(t, append([]string{"NATS_URL=" + url}, args...)...).exits(t, 0)
	}
	batch := []string{"batch", dir, "--out", out, "--threshold=3000"}

	run(append(batch, "--detach")...).shows(t, "submitted 5\n")
	Has(t, run("status", "--json").out, `"backlog": 5`)
	run(append(batch, "--cancel")...)
	Lacks(t, run("status", "--json").out, `"backlog": 5`)
	run(append(batch, "--detach")...)
	startWorker(t, "--nats", url)
	run(batch...).shows(t, "pruned 5\n")
	Has(t, run("status").out, "5 results")
}

func TestABatchMindsItsLLMBudgetAndStopsInAnOutage(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 2, 12)
	var status atomic.Int32
	standIn := NewLLM(t, func(Asked) Answer { return Answer{Text: Summary, Status: int(status.Load())} })
	_, url := startWorker(t, "--embedded", "--listen=127.0.0.1:0", "--llm-retries=0", "--llm-model=m", "--llm-base-url", standIn.URL)
	batch := func(more ...string) finished {
		return publisher(t, append([]string{"batch", dir, "--out", out, "--threshold=3000", "--nats", url}, more...)...)
	}

	batch("--max-llm-tokens=12000").exits(t, 1).shows(t, "summarized 2\n", "left by the cap 10\n", "pruned 2\n")
	for _, code := range []int32{503, 401} {
		status.Store(code)
		before := len(standIn.Requests())
		batch("--in-flight=1").exits(t, 1).shows(t, fmt.Sprintf("(HTTP %d)", code), "stopped after 5 summaries in a row failed")
		Equal(t, "LLM calls in the outage", len(standIn.Requests())-before, 5)
	}
	publisher(t, "batch", dir, "--out", out, "--threshold=3000", "--nats", url, "--detach").exits(t, 0)
	rig.Eventually(t, "the detached jobs have failed too", func() bool { return len(standIn.Requests()) == 2+5+5+10 })
	rig.Eventually(t, "and are answered", func() bool {
		return strings.Count(publisher(t, "status", "--json", "--nats", url).out, `"in_flight": 0`) == 4
	})
	status.Store(200)
	batch().exits(t, 0).shows(t, "summarized 10\n")
}
