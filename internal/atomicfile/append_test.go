package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/compactd/compactd/internal/testkit"
)

func checkAlone(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	Must(t, err)
	Equal(t, "the file", string(got), want)
	files, err := os.ReadDir(filepath.Dir(path))
	Must(t, err)
	Equal(t, "files in the folder", len(files), 1)
}

func TestAppendKeepsTheFileAndItsTime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	Must(t, Write(path, []byte("old")))
	written := time.Unix(1e9, 0)
	Must(t, os.Chtimes(path, written, written))
	agent, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	Must(t, err)
	defer agent.Close()

	Equal(t, "a file that grew is refused", errors.Is(Append(path, 2, []byte("new")), ErrChanged), true)
	checkAlone(t, path, "old")
	Must(t, Append(path, 3, []byte("new")))
	info, err := os.Stat(path)
	Must(t, err)
	Equal(t, "the time stays", info.ModTime().Equal(written), true)
	_, err = agent.WriteString("later")
	Must(t, err)
	checkAlone(t, path, "oldnewlater")
}

func TestAnAppendThatWasKilledIsFinished(t *testing.T) {
	for left, want := range map[string]string{
		"o":           "o",
		"old":         "old",
		"oldn":        "oldnew",
		"oldnew":      "oldnew",
		"oldnewlater": "oldnewlater",
		"oldlater":    "oldlater",
	} {
		path := filepath.Join(t.TempDir(), "a")
		Must(t, Write(path, []byte(left)))
		Must(t, Write(pendingPath(path), []byte("3\nnew")))
		Must(t, FinishAppend(path))
		checkAlone(t, path, want)
	}
}
