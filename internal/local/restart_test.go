package local

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/compactd/compactd/client"
	"github.com/compactd/compactd/internal/embedded"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

// No portable test can fill a disk. So the failure is given, and a file in the store's place makes writes fail.
func TestAFailedFleetSaysWhyAndComesBackOnceItsStoreCanBeWritten(t *testing.T) {
	t.Parallel()
	ctx := rig.Context(t)
	store := filepath.Join(t.TempDir(), "store")
	s, err := Supervise(ctx, embedded.Config{Store: store}, worker.Config{})
	Must(t, err)
	defer func() { Must(t, s.Close()) }()
	if err := os.Rename(store, store+".away"); err != nil {
		t.Skip("this system cannot move a folder that is in use: ", err)
	}
	rig.WriteFile(t, store, nil)
	full := errors.New("no space left on device")
	s.fleet.Load().end(full)
	rig.Eventually(t, "it says why it is down", func() bool {
		return errors.Is(s.Err(), full) && !s.Conn.IsConnected()
	})

	Must(t, os.Remove(store))
	Must(t, os.Rename(store+".away", store))
	rig.Eventually(t, "it is up", func() bool { return s.Err() == nil && s.Conn.IsConnected() })
	c, err := client.New(s.Conn)
	Must(t, err)
	body := Render("chat", User("Go."), Work("a", 20, 300))
	result, err := c.Compact(ctx, client.Request{Transcript: body, Threshold: 4000})
	Must(t, err)
	Equal(t, "status", result.Status, client.StatusPruned)
}
