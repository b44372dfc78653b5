package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/compactd/compactd/internal/atomicfile"
)

const (
	ownPrefix      = ".compactd-"
	journalName    = ownPrefix + "batch"
	lockName       = ownPrefix + "lock"
	journalVersion = 1
	// inPlaceJournalName differs, since journalName marks a folder whose files may be overwritten.
	inPlaceJournalName = ownPrefix + "in-place"
)

// entry is one line of the journal. The last line for a path counts.
type entry struct {
	Version int    `json:"v"`
	Path    string `json:"path,omitempty"`
	// Key identifies the file's content and the settings.
	Key    string `json:"key"`
	Status string `json:"status"`
	// Size is the output's, to notice one that was deleted or did not reach the disk.
	Size int64 `json:"size"`
	// Redo means that another run should try again, as this Attempt of this Generation of job ids.
	Redo       bool `json:"redo,omitempty"`
	Attempt    int  `json:"attempt,omitempty"`
	Generation int  `json:"generation,omitempty"`
	// Model is set if the file needed a summarizer and had none. A run with another model does the file again.
	Model *string `json:"model,omitempty"`
}

// journal remembers what earlier runs finished. It is only ever appended to, so a kill costs a line at most.
type journal struct {
	earlier map[string]entry
	file    *os.File
	lock    *flock.Flock
}

func openJournal(out, name string, writable bool) (*journal, error) {
	j := &journal{earlier: map[string]entry{}}
	path := filepath.Join(out, name)
	if writable {
		if err := j.acquire(out, path); err != nil {
			return nil, errors.Join(err, j.close())
		}
	}
	if err := j.load(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("read %s: %w", path, err), j.close())
	}
	return j, nil
}

func (j *journal) acquire(out, path string) (err error) {
	if err := os.MkdirAll(out, 0o750); err != nil {
		return err
	}
	j.lock = flock.New(filepath.Join(out, lockName))
	if locked, err := j.lock.TryLock(); err != nil || !locked {
		return errors.Join(fmt.Errorf("another batch is writing to %s", out), err)
	}
	// A killed run can leave temporary files, which are removed.
	err = filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), atomicfile.TempPrefix) {
			return os.Remove(path)
		}
		return nil
	})
	if err != nil {
		return err
	}
	j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

func (j *journal) load(path string) error {
	lines, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if j.file != nil && len(lines) > 0 && !bytes.HasSuffix(lines, []byte{'\n'}) {
		if _, err := j.file.WriteString("\n"); err != nil { // ends the half line that a killed run left
			return err
		}
	}
	for line := range bytes.Lines(lines) {
		var e entry
		if json.Unmarshal(line, &e) != nil {
			continue // that file is simply done again
		}
		if e.Version > journalVersion {
			return fmt.Errorf("it has version %d, from a newer release", e.Version)
		}
		j.earlier[e.Path] = e
	}
	return nil
}

// add is safe for concurrent use, since each line is one write.
func (j *journal) add(e entry) error {
	e.Version = journalVersion
	return json.NewEncoder(j.file).Encode(e)
}

func (j *journal) close() (err error) {
	if j.file != nil {
		err = j.file.Close()
	}
	if j.lock != nil {
		err = errors.Join(err, j.lock.Unlock())
	}
	return err
}
