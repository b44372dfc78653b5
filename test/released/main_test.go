// Package released checks the two promises to users of a release: what it stored still opens, and what
// programs were written against is still there. The data in testdata/v1 was written by that release.
package released

import (
	"os"
	"testing"

	"github.com/compactd/compactd/internal/testkit/rig"
)

const dataDir = "testdata/v1/"

func TestMain(m *testing.M) { os.Exit(rig.BuildAndRun(m, "../..")) }

// stored returns a file that the release wrote or was given.
func stored(t *testing.T, name string) []byte {
	t.Helper()
	return []byte(rig.ReadFile(t, dataDir+name))
}
