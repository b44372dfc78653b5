//go:build unix

package test

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// runScript prepares gateway run with a shell script as its agent. The settings are NAME=value.
func runScript(t *testing.T, upstream, script string, settings ...string) *exec.Cmd {
	t.Helper()
	cmd := rig.Command(t, "gateway", "run", "--threshold=3000", "--wait=1m", "--upstream", upstream,
		"--", "sh", "-c", script)
	cmd.Env = slices.Concat(cmd.Env, []string{"COMPACTD_HTTP="}, settings)
	t.Cleanup(func() { besides(t, cmd, "stop").Exits(t, 0) })
	return cmd
}

// besides runs another of the gateway's commands as the same user.
func besides(t *testing.T, run *exec.Cmd, args ...string) rig.Finished {
	t.Helper()
	cmd := exec.Command(run.Path, args...)
	cmd.Env = run.Env
	return rig.Finish(t, cmd)
}

// waitingScript says where its gateway is, so that the test can send its prompts, and ends when its input does.
const waitingScript = `echo "at $ANTHROPIC_BASE_URL."; read line; exit 0`

type waitingAgent struct {
	*rig.Process
	url   string
	input io.WriteCloser
}

func startWaiting(t *testing.T, cmd *exec.Cmd) waitingAgent {
	t.Helper()
	input, err := cmd.StdinPipe()
	Must(t, err)
	p := rig.Start(t, cmd)
	// A script that outlived a killed gateway would keep its output open.
	t.Cleanup(func() { _ = input.Close() })
	return waitingAgent{p, p.Await(t, `at (\S+)\.\n`), input}
}

func (a waitingAgent) end(t *testing.T) (code int) {
	t.Helper()
	Must(t, a.input.Close())
	<-a.Exited
	return a.ProcessState.ExitCode()
}

func TestRunSetsTheBaseURLsForItsChildAlone(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	const script = `echo $OPENAI_BASE_URL $ANTHROPIC_BASE_URL $GOOGLE_GEMINI_BASE_URL $KEPT; cat`
	cmd := runScript(t, newMirror(t).url, script, "KEPT=kept", "HOME="+home, "XDG_CACHE_HOME="+home)
	cmd.Stdin = strings.NewReader("typed")
	finished := rig.Finish(t, cmd).Exits(t, 0)

	url := regexp.MustCompile(`^http://127\.0\.0\.1:\d+/r/\w+`).FindString(finished.Out)
	Equal(t, "the output", finished.Out, url+"/v1 "+url+" "+url+" kept\ntyped")
	Equal(t, "the gateway's own output", finished.Err, "compactd: the gateway read no prompt.\n")
	Must(t, fs.WalkDir(os.DirFS(home), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(path, "compactd/shared/") {
			t.Errorf("%s was written outside the store", path)
		}
		return err
	}))
}

func TestRunPrefersItsFlagToABaseURLAndSaysWhatItSaved(t *testing.T) {
	t.Parallel()
	earlier := NewLLM(t, nil)
	a := startWaiting(t, runScript(t, newMirror(t).url, waitingScript, "OPENAI_BASE_URL="+earlier.URL))
	sendChat(t, a.url, work("w"), "compacted")
	sendChat(t, a.url, work("w"), "extended")
	Equal(t, "the exit code", a.end(t), 0)
	Equal(t, "requests to the earlier base URL", len(earlier.Requests()), 0)
	line := `\ncompactd: requests: 2, compactions: 1; about [1-9][\d,]+ of [\d,]+ prompt tokens were removed\.\n$`
	if !regexp.MustCompile(line).MatchString(a.Log()) {
		t.Errorf("the output does not end with the savings:\n%s", a.Log())
	}
}

func TestRunEndsAsItsChildDid(t *testing.T) {
	t.Parallel()
	upstream := newMirror(t).url
	for script, code := range map[string]int{"exit 0": 0, "exit 1": 1, "exit 42": 42, "kill -KILL $$": 137} {
		finished := rig.Finish(t, runScript(t, upstream, script)).Exits(t, code)
		Equal(t, "the output after "+script, finished.Err, "compactd: the gateway read no prompt.\n")
	}
	missing := filepath.Join(t.TempDir(), "no-such-agent")
	cmd := rig.Command(t, "gateway", "run", "--threshold=3000", "--upstream", upstream, "--", missing)
	Has(t, rig.Finish(t, cmd).Exits(t, 127).Err, missing)
}

func TestRunPassesSignalsOn(t *testing.T) {
	t.Parallel()
	// If the tests run under nohup, this keeps the gateway from inheriting that hangups are ignored.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	for sent, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		a := startWaiting(t, runScript(t, newMirror(t).url, waitingScript))
		Equal(t, "the exit code after "+sent.String(), a.Stop(sent), code)
		Has(t, a.Log(), "compactd: the gateway read no prompt")
	}
}

// A terminal sends Ctrl-C to the whole process group, and many agents take it to mean "stop this step".
func TestRunKeepsServingAnAgentThatOutlivesInterrupts(t *testing.T) {
	t.Parallel()
	const script = `trap 'echo interrupted; again=1' INT; echo "at $ANTHROPIC_BASE_URL."
		again=1; while [ "$again" ]; do again=; cat; done; exit 0`
	llm := NewLLM(t, nil)
	cmd := runScript(t, newMirror(t).url, script, "COMPACTD_LLM_MODEL=m", "COMPACTD_LLM_BASE_URL="+llm.URL)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	a := startWaiting(t, cmd)
	for i, tag := range []string{"first", "second"} {
		// The round trip shows that the script is in cat, which the interrupt ends.
		_, err := io.WriteString(a.input, tag+"\n")
		Must(t, err)
		a.Await(t, "("+tag+")\n")
		Must(t, syscall.Kill(-a.Process.Process.Pid, syscall.SIGINT))
		rig.Eventually(t, "the agent is interrupted", func() bool { return strings.Count(a.Log(), "interrupted") > i })
		Has(t, sendChat(t, a.url, talk(tag), "compacted"), "stand-in summary")
	}
	Equal(t, "the exit code", a.end(t), 0)
	Equal(t, "interrupts", strings.Count(a.Log(), "interrupted"), 2)
}

func TestRunUnderNohupLeavesHangupsIgnored(t *testing.T) {
	t.Parallel()
	inner := runScript(t, newMirror(t).url, `kill -HUP $$; echo survived`)
	cmd := exec.Command("nohup", inner.Args...)
	cmd.Env = inner.Env
	Has(t, rig.Finish(t, cmd).Exits(t, 0).Out, "survived")
}
