package daemon

import (
	"testing"
	"time"

	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheAddressIsKeptIfTheLastDaemonIsSlowToCloseIt(t *testing.T) {
	folder := Folder(t.TempDir())
	first, before, err := folder.Claim(t.Context())
	Must(t, err)
	Must(t, first.(claim).lock.Close())
	time.AfterFunc(100*time.Millisecond, func() { _ = first.Close() })

	second, after, err := folder.Claim(t.Context())
	Must(t, err)
	Must(t, second.Close())
	Equal(t, "the address", after.Address, before.Address)
}
