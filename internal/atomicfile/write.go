// Package atomicfile writes a file so that a reader, or a crash, never sees part of it,
// and checks beforehand that no write will land on a file that is still needed.
package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// TempPrefix starts the name of a file that is still being written.
const TempPrefix = ".compactd-tmp-"

// Write replaces the file, and creates its folder if need be. Both are on the disk when it returns.
// A new file is readable by its owner alone, since transcripts hold secrets.
func Write(path string, data []byte) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return os.WriteFile(path, data, mode) // a pipe or a device cannot be replaced
		}
		mode = info.Mode().Perm()
	}
	if err := replace(Resolve(path), data, mode); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte, mode fs.FileMode) error {
	folder := filepath.Dir(path)
	if err := makeFolder(folder); err != nil {
		return err
	}
	temp, err := os.CreateTemp(folder, TempPrefix)
	if err != nil {
		return errors.Unwrap(err) // without the temporary name
	}
	_, err = temp.Write(data)
	err = cmp.Or(err, temp.Chmod(mode), temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return syncFolder(folder)
}

// makeFolder is [os.MkdirAll] that syncs each new folder's entry in its parent.
func makeFolder(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	return syncFolder(parent)
}
