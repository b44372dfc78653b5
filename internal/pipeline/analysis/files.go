package analysis

import (
	"iter"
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
	if name = cleanPath(name); isFull(name) {
		return name
	}
	return path.Join(*s.workingFolder, name)
}

func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// isFull reports whether a clean path starts at the root, or at a drive such as "C:/".
func isFull(name string) bool { return path.IsAbs(name) || len(name) > 2 && name[1:3] == ":/" }

// splits yields each folder above a full path, outermost first, with the path from there. A relative path has none.
func splits(file string) iter.Seq2[string, string] {
	const longestPath = 1024
	return func(yield func(folder, rest string) bool) {
		if !isFull(file) || len(file) > longestPath {
			return
		}
		for at := 1; at < len(file); at++ {
			if file[at] == '/' && !yield(file[:at], file[at+1:]) {
				return
			}
		}
	}
}

// workingFolderOf returns the folder under which the most relative paths are also named in full, or "".
func workingFolderOf(s *Session) (best string) {
	named := map[string]bool{}
	for _, call := range s.Calls {
		for _, file := range slices.Concat(call.Paths, call.Written) {
			named[cleanPath(file)] = true
		}
	}
	votes := map[string]int{}
	for file := range named {
		for folder, rest := range splits(file) {
			if named[rest] {
				votes[folder]++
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
