package atomicfile

import (
	"io/fs"
	"syscall"
)

// identityHint is equal for all names of one file.
func identityHint(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}

// syncFolder does nothing, since Windows cannot sync a folder that [os.Open] opened.
func syncFolder(string) error { return nil }
