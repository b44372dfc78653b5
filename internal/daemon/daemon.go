// Package daemon keeps one background process for each user, on an address that stays the same.
//
// The process holds a lock for as long as it has that address. So whoever finds the
// lock held knows that the address is not another user's, and can send it the secret.
package daemon

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/gofrs/flock"
)

// Folder holds a daemon's files. Only its user can read it.
type Folder string

// Open creates the folder if need be.
func Open(path string) (Folder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", err
	}
	return Folder(path), os.Chmod(path, 0o700)
}

// Path returns that of a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// State outlasts the process, so that the next one has the same address and the same secret.
type State struct {
	Address, Secret string
	PID             int
	// Built is the time of the program's file. A newer program takes over.
	Built time.Time
}

// Sign returns a name that only this user can work out, for a URL.
func (s State) Sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s.Secret))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (f Folder) state() (s State) {
	data, _ := os.ReadFile(f.Path("state.json")) // with no file or a damaged one, all starts anew
	_ = json.Unmarshal(data, &s)
	return s
}

// Running returns the state of the process, if there is one.
func (f Folder) Running() (State, bool) {
	lock := flock.New(f.Path("lock"))
	isFree, err := lock.TryRLock()
	_ = lock.Close() // it was only a question
	return f.state(), err == nil && !isFree
}

// Built is the time of this program's file.
func Built() time.Time {
	program, _ := os.Executable()
	if info, err := os.Stat(program); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// Claim makes this process the daemon. Closing the listener gives that up.
func (f Folder) Claim(ctx context.Context) (net.Listener, State, error) {
	state := f.state()
	listener, err := listenAgain(state.Address)
	if err != nil {
		return nil, state, err
	}
	if _, isRunning := f.Running(); isRunning {
		return nil, state, errors.Join(errors.New("the gateway is running already"), listener.Close())
	}
	state = State{listener.Addr().String(), cmp.Or(state.Secret, rand.Text()), os.Getpid(), Built()}
	data, _ := json.Marshal(state) // it has only strings, a number and a time
	lock := flock.New(f.Path("lock"))
	if err = os.WriteFile(f.Path("state.json"), data, 0o600); err == nil {
		_, err = lock.TryLockContext(ctx, 5*time.Millisecond)
	}
	if err != nil {
		return nil, state, errors.Join(err, listener.Close())
	}
	return claim{ForUserOnly(listener), lock}, state, nil
}

// listenAgain waits a little for the earlier address, since the last daemon gives up its lock before its port.
func listenAgain(address string) (net.Listener, error) {
	const anyPort, pause, retries = "127.0.0.1:0", 20 * time.Millisecond, 100
	listen := func() (net.Listener, error) { return net.Listen("tcp", cmp.Or(address, anyPort)) }
	listener, err := backoff.RetryWithData(listen, backoff.WithMaxRetries(backoff.NewConstantBackOff(pause), retries))
	if err != nil { // another program has taken the port
		return net.Listen("tcp", anyPort)
	}
	return listener, nil
}

// Removed is closed once someone has deleted the folder. No command could then find the process, or stop it.
func (f Folder) Removed(ctx context.Context) <-chan struct{} {
	removed := make(chan struct{})
	go func() {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Second) {
			if _, err := os.Stat(f.Path("lock")); errors.Is(err, os.ErrNotExist) {
				close(removed)
				return
			}
		}
	}()
	return removed
}

// claim gives up the lock with the address.
type claim struct {
	net.Listener
	lock *flock.Flock
}

func (c claim) Close() error { return errors.Join(c.lock.Close(), c.Listener.Close()) }
