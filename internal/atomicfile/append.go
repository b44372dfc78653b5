package atomicfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// ErrChanged means that something else has written the file since it was read, or is writing it.
var ErrChanged = errors.New("something else is writing the file")

// pendingPrefix starts the name of the note of an append: the file's old size on one line, and then the addition.
const pendingPrefix = ".compactd-pending-"

// Append adds to a file that still has the given size, and keeps its time of modification.
//
// It writes to the file itself, since a program that has it open would lose all that it wrote after a
// replacement. Such a write can be cut short by a kill, so a note beside the file lets [FinishAppend] end it.
func Append(path string, size int64, addition []byte) error {
	return withLock(path, func(file *os.File, info fs.FileInfo) error {
		if err := Write(pendingPath(path), fmt.Appendf(nil, "%d\n%s", size, addition)); err != nil {
			return err
		}
		if now, err := file.Stat(); err != nil || now.Size() != size {
			return errors.Join(cmp.Or(err, ErrChanged), os.Remove(pendingPath(path)))
		}
		return extend(file, info, addition)
	})
}

// FinishAppend completes an [Append] that was cut short, if there is one. It leaves the file as it is if that
// append had not started, or if something else has written to the file since.
func FinishAppend(path string) error {
	if _, err := os.Stat(pendingPath(path)); err != nil {
		return nil //nolint:nilerr // there is no note
	}
	return withLock(path, func(file *os.File, info fs.FileInfo) error {
		note, err := os.ReadFile(pendingPath(path))
		if err != nil {
			return err
		}
		line, addition, _ := bytes.Cut(note, []byte{'\n'})
		size, err := strconv.ParseInt(string(line), 10, 64)
		if err != nil {
			return fmt.Errorf("%s is damaged; delete it", pendingPath(path))
		}
		written, err := io.ReadAll(io.NewSectionReader(file, size, int64(len(addition))))
		if err != nil {
			return err
		}
		if rest, started := bytes.CutPrefix(addition, written); started && len(written) > 0 && len(rest) > 0 {
			return extend(file, info, rest)
		}
		return os.Remove(pendingPath(path))
	})
}

// extend writes, and then removes the note. If the disk fills, it takes back what it wrote.
func extend(file *os.File, before fs.FileInfo, addition []byte) error {
	n, err := file.Write(addition)
	if err != nil {
		if now, statErr := file.Stat(); statErr == nil && now.Size() == before.Size()+int64(n) {
			err = errors.Join(err, os.Truncate(file.Name(), before.Size()))
		}
		return err
	}
	// Agents go by this time to find their last session. Only the file's owner may set it, which is no reason to fail.
	_ = os.Chtimes(file.Name(), time.Time{}, before.ModTime())
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Remove(pendingPath(file.Name()))
}

func withLock(path string, do func(*os.File, fs.FileInfo) error) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if isLockedElsewhere(file) {
		return ErrChanged
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return do(file, info)
}

// pendingPath does not end as the file does, so that no agent takes the note for a session.
func pendingPath(path string) string {
	folder, name := filepath.Split(Resolve(path))
	return filepath.Join(folder, pendingPrefix+name+".part")
}
