package analysis

import (
	"path"
	"slices"
	"strings"
)

// File returns one name for a file, however a call spelt it: "./a/b.go" is "/work/a/b.go" in a session that
// works in /work. Files with the same base name in different folders stay apart.
func (s *Session) File(name string) string {
	if s.workingFolder == nil {
		s.workingFolder = new(workingFolderOf(s))
	}
	if name = cleanPath(name); path.IsAbs(name) {
		return name
	}
	return path.Join(*s.workingFolder, name)
}

func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// workingFolderOf returns the folder under which the most relative paths are also named in full, or "".
func workingFolderOf(s *Session) (best string) {
	const longestPath = 1024
	named := map[string]bool{}
	for _, call := range s.Calls {
		for _, file := range slices.Concat(call.Paths, call.Written) {
			named[cleanPath(file)] = true
		}
	}
	votes := map[string]int{}
	for file := range named {
		if !path.IsAbs(file) || len(file) > longestPath {
			continue
		}
		for at := 1; at < len(file); at++ {
			if file[at] == '/' && named[file[at+1:]] {
				votes[file[:at]]++
			}
		}
	}
	for folder, count := range votes {
		if count > votes[best] || count == votes[best] && folder < best {
			best = folder
		}
	}
	return best
}
