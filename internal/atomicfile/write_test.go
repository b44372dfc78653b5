package atomicfile_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/compactd/compactd/internal/atomicfile"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestWriteKeepsWhatTheUserSetUp(t *testing.T) {
	for _, c := range []struct {
		name, path, lands string
		mode              fs.FileMode
	}{
		{name: "a new file is private", path: "new", lands: "new", mode: 0o600},
		{name: "missing folders are made", path: "a/b/new", lands: "a/b/new", mode: 0o600},
		{name: "a file keeps its mode", path: "old", lands: "old", mode: 0o644},
		{name: "a link is followed", path: "link", lands: "old", mode: 0o644},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			Must(t, os.WriteFile("old", []byte("a longer, older text"), 0o600))
			Must(t, os.Chmod("old", 0o644))
			Must(t, os.Symlink("old", "link"))

			Must(t, atomicfile.Write(c.path, []byte("text")))
			data, err := os.ReadFile(c.lands)
			Must(t, err)
			Equal(t, "content", string(data), "text")
			info, err := os.Lstat(c.lands)
			Must(t, err)
			Equal(t, "mode", info.Mode(), c.mode)
			left, err := filepath.Glob(filepath.Join(filepath.Dir(c.lands), atomicfile.TempPrefix+"*"))
			Must(t, err)
			Equal(t, "temporary files left", len(left), 0)
		})
	}
}

func TestAFileIsReplacedNotRewrittenInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	Must(t, atomicfile.Write("file", []byte("old")))
	Must(t, os.Link("file", "held by a reader"))
	Must(t, atomicfile.Write("file", []byte("new")))
	data, err := os.ReadFile("held by a reader")
	Must(t, err)
	Equal(t, "what the reader sees", string(data), "old")
}
