// Package released checks the two promises to users of a release: what it stored still opens, and what
// programs were written against is still there. Each folder in testdata was written by one release.
package released

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.BuildAndRun(m, "../..")) }

// release is a format version. Its folder's README names the commit that wrote it.
type release string

const (
	v1 release = "v1"
	v2 release = "v2"
)

// releases are oldest first.
var releases = []release{v1, v2}

// since runs a test for each release from the first that wrote what the test needs.
func since(t *testing.T, first release, test func(*testing.T, release)) {
	t.Helper()
	for _, r := range releases[slices.Index(releases, first):] {
		t.Run(string(r), func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

func (r release) path(name string) string { return filepath.Join("testdata", string(r), name) }

// stored returns a file that the release wrote or was given.
func (r release) stored(t *testing.T, name string) []byte {
	t.Helper()
	return []byte(rig.ReadFile(t, r.path(name)))
}
