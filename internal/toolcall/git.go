package toolcall

import (
	"path"
	"slices"
	"strings"
)

// filesRestoredBy returns the files that git checkout or git restore overwrites in the working tree.
func filesRestoredBy(args []string) (files []string) {
	name, rest := gitSubcommand(args)
	dashes := slices.Index(rest, "--")
	switch {
	case name == "restore" && (!hasAny(rest, "--staged", "-S") || hasAny(rest, "--worktree", "-W")):
		files = operands(rest, "-s", "--source")
	case name != "checkout", hasAny(rest, "-b", "-B", "-t", "--track", "--orphan", "--detach"):
	case dashes >= 0:
		files = slices.Clone(rest[dashes+1:])
	default:
		files = operands(rest)
		if len(files) > 0 && !hasFileExtension(files[0]) {
			files = files[1:] // a branch or a commit
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return file == "." || strings.HasSuffix(file, "/") })
	if len(args) > 1 && args[0] == "-C" {
		for i, file := range files {
			if !isAbsolute(file) {
				files[i] = path.Join(args[1], file)
			}
		}
	}
	return files
}

// hasFileExtension tells "main.go" from branches such as "v1.2" and "release/2.x".
func hasFileExtension(word string) bool {
	const longest = len("proto")
	extension := strings.TrimPrefix(path.Ext(word), ".")
	return extension != "" && extension != "x" && len(extension) <= longest &&
		!strings.ContainsFunc(extension, isNotLetter)
}
