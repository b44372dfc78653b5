//go:build unix

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// identityHint is equal for all names of one file.
func identityHint(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// syncFolder makes a folder's entries survive a loss of power.
func syncFolder(path string) error {
	folder, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a folder that may be written but not read cannot be synced
	}
	if err != nil {
		return err
	}
	err = folder.Sync()
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // some network file systems do not sync folders
	}
	return errors.Join(err, folder.Close())
}

// isLockedElsewhere takes the file's advisory lock until it is closed, unless another holds that.
func isLockedElsewhere(file *os.File) bool {
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}
