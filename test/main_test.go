// Package test runs the built commands as separate processes, as a user would.
package test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

const example = "../examples/session.json"

var binaries string

func TestMain(m *testing.M) {
	flag.Parse()
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	var err error
	if binaries, err = os.MkdirTemp("", "compactd-test-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaries) }()
	if output, err := exec.Command("go", "build", "-o", binaries, "../cmd/...").CombinedOutput(); err != nil {
		fmt.Printf("build the commands: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// command prepares one of ours. Leading NAME=value arguments are its environment; none of the user's settings reach it.
func command(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	settings := regexp.MustCompile(`^(COMPACTD|NATS|OTEL|OPENAI|ANTHROPIC)_`)
	home := t.TempDir()
	env := append(slices.DeleteFunc(os.Environ(), settings.MatchString), "HOME="+home, "XDG_CACHE_HOME="+home, "LocalAppData="+home)
	for len(args) > 0 && settings.MatchString(args[0]) {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.Command(filepath.Join(binaries, name), args...)
	cmd.Env = env
	return cmd
}

type finished struct {
	code     int
	out, err string
}

func publisher(t testing.TB, args ...string) finished {
	t.Helper()
	return finish(t, command(t, "publisher", args...))
}

func finish(t testing.TB, cmd *exec.Cmd) finished {
	t.Helper()
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return finished{cmd.ProcessState.ExitCode(), out.String(), errs.String()}
}

func (f finished) exits(t testing.TB, code int) finished {
	t.Helper()
	if f.code != code {
		t.Fatalf("exit code %d, want %d:\n%s", f.code, code, f.err)
	}
	return f
}

// process runs in the background, and is killed when the test ends.
type process struct {
	*exec.Cmd
	mu     sync.Mutex
	output bytes.Buffer
	exited chan struct{}
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // tests look at the exit code
		close(p.exited)
	}()
	t.Cleanup(func() { p.stop(syscall.SIGKILL) })
	return p
}

// stop signals the process and returns its exit code.
func (p *process) stop(signal os.Signal) int {
	_ = p.Process.Signal(signal) // it may have ended already
	<-p.exited
	return p.ProcessState.ExitCode()
}

// await returns the first group of the pattern, once the process has written it.
func (p *process) await(t testing.TB, pattern string) string {
	t.Helper()
	var match []string
	rig.Eventually(t, pattern, func() bool {
		select {
		case <-p.exited:
			t.Fatalf("%s ended early:\n%s", strings.Join(p.Args, " "), p.log())
		default:
		}
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.log())
		return match != nil
	})
	return match[1]
}

func startWorker(t testing.TB, args ...string) (p *process, url string) {
	t.Helper()
	p = start(t, command(t, "worker", args...))
	return p, p.await(t, `worker ready\W+nats\W+([^\s"]+)`)
}

func write(t testing.TB, path string, data []byte) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	Must(t, os.WriteFile(path, data, 0o600))
	return path
}

func file(t testing.TB, data []byte) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "in.json"), data)
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Must(t, err)
	return string(data)
}

func talk(tag string) []byte { return Render("chat", User("Go."), Talk(tag, 12, 400)) }
