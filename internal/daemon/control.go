package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/gofrs/flock"
)

// The commands that every daemon must answer. Both make it close its listener; see [Folder.Claim].
const (
	// Retire lets open requests finish, while another process takes over.
	Retire = "retire"
	Stop   = "stop"
)

// ControlPath is where commands are posted, each under its name.
func (s State) ControlPath() string { return "/" + s.Sign("control") + "/" }

// Call posts a command, and decodes its answer unless that is nil.
func (s State) Call(ctx context.Context, command string, arguments, answer any) error {
	body, err := json.Marshal(arguments)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	address := "http://" + s.Address + s.ControlPath() + command
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Close = true
	response, err := new(http.Transport).RoundTrip(request) // which uses no proxy, and quotes no URL in its errors
	if err != nil {
		return fmt.Errorf("the gateway did not answer: %w", err)
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	switch {
	case response.StatusCode != http.StatusOK:
		return errors.New(string(bytes.TrimSpace(body)))
	case err != nil, answer == nil:
		return err
	}
	return json.Unmarshal(body, answer)
}

// Ensure starts this program with the arguments as the daemon, unless one as new is running.
func (f Folder) Ensure(ctx context.Context, arguments ...string) (State, error) {
	unlock, err := f.takeTurn(ctx)
	if err != nil {
		return State{}, err
	}
	defer unlock()
	state, isRunning := f.Running()
	if isRunning && !Built().After(state.Built) {
		return state, nil
	}
	if isRunning {
		if err := f.end(ctx, state, Retire); err != nil {
			return state, err
		}
	}
	if err := f.start(arguments); err != nil {
		return state, err
	}
	_ = os.Remove(f.Path("stopped")) // it is usually not there
	if err := f.await(ctx, true); err != nil {
		return state, fmt.Errorf("the gateway did not start; see %s", f.Path("log"))
	}
	return f.state(), nil
}

// Stop reports whether there was a daemon to stop.
func (f Folder) Stop(ctx context.Context) (wasRunning bool, err error) {
	unlock, err := f.takeTurn(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	state, isRunning := f.Running()
	if err := os.WriteFile(f.Path("stopped"), nil, 0o600); err != nil || !isRunning {
		return false, err
	}
	return true, f.end(ctx, state, Stop)
}

// HasDied reports whether the daemon is gone although nobody stopped it.
func (f Folder) HasDied() bool {
	_, isRunning := f.Running()
	_, err := os.Stat(f.Path("stopped"))
	return !isRunning && err != nil
}

// takeTurn lets one command at a time start or stop the daemon.
func (f Folder) takeTurn(ctx context.Context) (unlock func(), err error) {
	turn := flock.New(f.Path("turn"))
	_, err = turn.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = turn.Close() }, err
}

func (f Folder) end(ctx context.Context, state State, command string) error {
	if err := state.Call(ctx, command, nil, nil); err != nil {
		return err
	}
	return f.await(ctx, false)
}

func (f Folder) await(ctx context.Context, running bool) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return backoff.Retry(func() error {
		if _, isRunning := f.Running(); isRunning != running {
			return errors.New("not yet")
		}
		return nil
	}, backoff.WithContext(backoff.NewConstantBackOff(5*time.Millisecond), ctx))
}

// inherited matches the variables that the daemon gets. It outlives the shell, so it must not hold that one's keys.
var inherited = regexp.MustCompile(
	`(?i)^(?:HOME|PATH|TMPDIR|TEMP|TZ|XDG_\w+|SSL_CERT_DIR|SYSTEMROOT|LOCALAPPDATA|GO[A-Z]+)=`,
)

func (f Folder) start(arguments []string) error {
	const largestLog = 10 << 20
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if info, err := os.Stat(f.Path("log")); err == nil && info.Size() > largestLog {
		_ = os.Rename(f.Path("log"), f.Path("log.old")) // or else it grows on
	}
	log, err := os.OpenFile(f.Path("log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	child := exec.Command(program, arguments...)
	child.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return !inherited.MatchString(variable) })
	child.Dir = string(f)
	child.Stdout, child.Stderr = log, log
	child.SysProcAttr = detached()
	if err := child.Start(); err != nil {
		return err
	}
	go func() { _ = child.Wait() }() // or a daemon that ends first would stay in the process table
	return nil
}
