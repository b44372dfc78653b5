package rig

import (
	"bytes"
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

	"github.com/compactd/compactd/internal/testkit"
)

// binaries is the folder of the built commands.
var binaries string

// BuildAndRun builds the commands of the module at root, and runs the tests.
func BuildAndRun(m *testing.M, root string) int {
	var err error
	if binaries, err = os.MkdirTemp("", "compactd-test-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaries) }()
	build := exec.Command("go", "-C", root, "build", "-o", binaries, "./cmd/...")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Printf("build the commands: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// Command prepares one of ours. Leading NAME=value arguments are its environment; none of the user's settings reach it.
func Command(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	settings := regexp.MustCompile(`^(COMPACTD|NATS|OTEL|OPENAI|ANTHROPIC|GOOGLE_GEMINI)_`)
	home := t.TempDir()
	env := append(slices.DeleteFunc(os.Environ(), settings.MatchString),
		"COMPACTD_HTTP=127.0.0.1:0", "HOME="+home, "XDG_CACHE_HOME="+home, "LocalAppData="+home)
	for len(args) > 0 && settings.MatchString(args[0]) {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.Command(filepath.Join(binaries, name), args...)
	cmd.Env = env
	return cmd
}

// Finished is a command that has ended.
type Finished struct {
	Code     int
	Out, Err string
}

// Publisher runs that command to its end.
func Publisher(t testing.TB, args ...string) Finished {
	t.Helper()
	return Finish(t, Command(t, "publisher", args...))
}

// Finish runs a command to its end.
func Finish(t testing.TB, cmd *exec.Cmd) Finished {
	t.Helper()
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Finished{cmd.ProcessState.ExitCode(), out.String(), errs.String()}
}

// Exits requires an exit code.
func (f Finished) Exits(t testing.TB, code int) Finished {
	t.Helper()
	if f.Code != code {
		t.Fatalf("exit code %d, want %d:\n%s", f.Code, code, f.Err)
	}
	return f
}

// Process runs in the background, and is killed when the test ends.
type Process struct {
	*exec.Cmd
	mu     sync.Mutex
	output bytes.Buffer
	// Exited closes when the process has ended.
	Exited chan struct{}
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Log returns its output so far.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Start starts a process.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, Exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	testkit.Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // tests look at the exit code
		close(p.Exited)
	}()
	t.Cleanup(func() { p.Stop(syscall.SIGKILL) })
	return p
}

// Stop signals the process and returns its exit code.
func (p *Process) Stop(signal os.Signal) int {
	_ = p.Process.Signal(signal) // it may have ended already
	<-p.Exited
	return p.ProcessState.ExitCode()
}

// Await returns the first group of the pattern, once the process has written it.
func (p *Process) Await(t testing.TB, pattern string) string {
	t.Helper()
	var match []string
	Eventually(t, pattern, func() bool {
		select {
		case <-p.Exited:
			t.Fatalf("%s ended early:\n%s", strings.Join(p.Args, " "), p.Log())
		default:
		}
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.Log())
		return match != nil
	})
	return match[1]
}

// StartWorker returns once the worker is ready.
func StartWorker(t testing.TB, args ...string) (p *Process, url string) {
	t.Helper()
	p = Start(t, Command(t, "worker", args...))
	return p, p.Await(t, `worker ready\W+nats\W+([^\s"]+)`)
}

// WriteFile writes a file, with its folder, and returns its path.
func WriteFile(t testing.TB, path string, data []byte) string {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	testkit.Must(t, os.WriteFile(path, data, 0o600))
	return path
}

// TempFile writes a file that goes with the test.
func TempFile(t testing.TB, data []byte) string {
	t.Helper()
	return WriteFile(t, filepath.Join(t.TempDir(), "in.json"), data)
}

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(data)
}
