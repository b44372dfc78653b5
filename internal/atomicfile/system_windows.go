package atomicfile

import (
	"io/fs"
	"os"
	"syscall"
)

// identityHint is equal for all names of one file.
func identityHint(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}

// syncFolder does nothing, since Windows cannot sync a folder that [os.Open] opened.
func syncFolder(string) error { return nil }

// isLockedElsewhere takes no lock, since one on Windows would make the agent's own writes fail.
func isLockedElsewhere(*os.File) bool { return false }
