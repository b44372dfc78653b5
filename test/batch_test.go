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
		rig.WriteFile(t, filepath.Join(dir, "a b", fmt.Sprint(i, ".json")), work(fmt.Sprint("w", i)))
	}
	for i := range summarized {
		rig.WriteFile(t, filepath.Join(dir, "talk", fmt.Sprint(i, ".json")), talk(fmt.Sprint("t", i)))
	}
	return dir, filepath.Join(dir, "out")
}

func shows(t *testing.T, f rig.Finished, rows ...string) {
	t.Helper()
	Has(t, regexp.MustCompile(` +`).ReplaceAllString(f.Err, " "), rows...)
}

func TestABatchDoesOnlyWhatIsLeft(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 4, 1)
	bad := rig.WriteFile(t, filepath.Join(dir, "bad.jsonl"), []byte("{\"role\":\"user\"}\nnonsense\n"))
	rig.WriteFile(t, filepath.Join(dir, "notes.txt"), nil)
	batch := func(more ...string) rig.Finished {
		return rig.Publisher(t, append([]string{"batch", dir, "--out", out, "--threshold=3000"}, more...)...)
	}

	shows(t, batch("--dry-run").Exits(t, 1), "would need the LLM 1\n", "pruned 4\n", "LLM tokens, about 6,")
	_, err := os.Stat(out)
	Equal(t, "a dry run writes nothing", os.IsNotExist(err), true)
	shows(t, batch().Exits(t, 1), "bad.jsonl: line 2", "failed 1\n", "pruned 4\n",
		"over_threshold 1\n", "LLM calls avoided 4\n", "ignored (other extensions) 1\n")
	Has(t, rig.ReadFile(t, filepath.Join(out, "a b", "3.json")), "[pruned: ")

	Must(t, os.Remove(bad))
	shows(t, batch().Exits(t, 3), "already done 5\n")
	rig.WriteFile(t, filepath.Join(dir, "a b", "0.json"), work("changed"))
	Must(t, os.Remove(filepath.Join(out, "a b", "1.json")))
	shows(t, batch("--llm-model=m", "--llm-base-url", NewLLM(t, nil).URL).Exits(t, 0),
		"already done 2\n", "pruned 2\n", "summarized 1\n", "LLM calls made 1\n")
	shows(t, batch("--target=1400").Exits(t, 3), "pruned 4\n")
	rig.Publisher(t, "batch", dir, "--out", dir, "--threshold=9").Exits(t, 2)
}

func TestAKilledBatchPaysForNoSummaryTwice(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 20, 6)
	release := make(chan struct{})
	standIn := NewLLM(t, func(Asked) Answer { <-release; return Answer{Text: Summary} })
	_, url := rig.StartWorker(t, "--embedded", "--listen=127.0.0.1:0", "--batch-backlog=6",
		"--llm-model=m", "--llm-base-url", standIn.URL)
	args := []string{"batch", dir, "--out", out, "--threshold=3000", "--nats", url}

	killed := rig.Start(t, rig.Command(t, "publisher", args...))
	rig.Eventually(t, "all that can finish has", func() bool {
		journal, _ := os.ReadFile(filepath.Join(out, ".compactd-batch"))
		return len(standIn.Requests()) == 6 && strings.Count(string(journal), "pruned") == 20
	})
	Has(t, rig.Publisher(t, args...).Exits(t, 1).Err, "another batch is writing")
	killed.Stop(syscall.SIGKILL)
	close(release)
	shows(t, rig.Publisher(t, args...).Exits(t, 0), "already done 20\n", "summarized 6\n")
	Equal(t, "LLM calls", len(standIn.Requests()), 6)
}

func TestABatchCanDetachCancelAndCollect(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 5, 0)
	_, url := rig.StartWorker(t, "--embedded", "--listen=127.0.0.1:0", "--lanes=live")
	run := func(args ...string) rig.Finished {
		return rig.Publisher(t, append([]string{"NATS_URL=" + url}, args...)...).Exits(t, 0)
	}
	batch := []string{"batch", dir, "--out", out, "--threshold=3000"}

	shows(t, run(append(batch, "--detach")...), "submitted 5\n")
	Has(t, run("status", "--json").Out, `"backlog": 5`)
	run(append(batch, "--cancel")...)
	Lacks(t, run("status", "--json").Out, `"backlog": 5`)
	run(append(batch, "--detach")...)
	rig.StartWorker(t, "--nats", url)
	shows(t, run(batch...), "pruned 5\n")
	Has(t, run("status").Out, "5 results")
}

func TestABatchMindsItsLLMBudgetAndStopsInAnOutage(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 2, 12)
	var status atomic.Int32
	standIn := NewLLM(t, func(Asked) Answer { return Answer{Text: Summary, Status: int(status.Load())} })
	_, url := rig.StartWorker(t, "--embedded", "--listen=127.0.0.1:0", "--llm-retries=0",
		"--llm-model=m", "--llm-base-url", standIn.URL)
	batch := func(more ...string) rig.Finished {
		return rig.Publisher(t,
			append([]string{"batch", dir, "--out", out, "--threshold=3000", "--nats", url}, more...)...)
	}

	shows(t, batch("--max-llm-tokens=13500").Exits(t, 1), "summarized 2\n", "left by the cap 10\n", "pruned 2\n")
	for _, code := range []int32{503, 401} {
		status.Store(code)
		before := len(standIn.Requests())
		shows(t, batch("--in-flight=1").Exits(t, 1), fmt.Sprintf("(HTTP %d)", code),
			"stopped after 5 summaries in a row failed")
		Equal(t, "LLM calls in the outage", len(standIn.Requests())-before, 5)
	}
	rig.Publisher(t, "batch", dir, "--out", out, "--threshold=3000", "--nats", url, "--detach").Exits(t, 0)
	rig.Eventually(t, "the detached jobs have failed too", func() bool { return len(standIn.Requests()) == 2+5+5+10 })
	rig.Eventually(t, "and are answered", func() bool {
		return strings.Count(rig.Publisher(t, "status", "--json", "--nats", url).Out, `"in_flight": 0`) == 4
	})
	status.Store(200)
	shows(t, batch().Exits(t, 0), "summarized 10\n")
}

func TestALocalServerThatCannotWriteEndsTheCommandWithTheCause(t *testing.T) {
	t.Parallel()
	dir, out := tree(t, 0, 0)
	in := rig.WriteFile(t, filepath.Join(dir, "large.json"), Render("chat", User("Go."), Work("w", 200, 2000)))
	for _, args := range [][]string{{"batch", dir, "--out", out}, {"compact", in}} {
		cmd := rig.Command(t, "publisher", append(args, "--threshold=3000", "--store", t.TempDir())...)
		// A limit on the size of files makes the server's writes fail as a full disk does, and needs no mount.
		cmd.Args = append([]string{"sh", "-c", `ulimit -f 32 && exec "$@"`, "sh"}, cmd.Args...)
		cmd.Path = "/bin/sh"
		Has(t, rig.Finish(t, cmd).Exits(t, 1).Err, "file too large")
	}
}
