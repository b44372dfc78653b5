package atomicfile

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLinks ends a loop of links.
const maxLinks = 40

// Resolve returns where a write to the path lands. Unlike [filepath.EvalSymlinks], it
// also follows links to files and folders that do not exist yet.
func Resolve(path string) string {
	links := 0
	var resolve func(path string) string
	resolve = func(path string) string {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		// The path is not cleaned, since "link/.." is the parent of the link's target.
		dir, name := filepath.Split(strings.TrimRight(filepath.ToSlash(path), "/"))
		if name == "" {
			return path
		}
		if dir != "" {
			dir = resolve(dir)
		}
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil || links == maxLinks {
			return path
		}
		links++
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + string(filepath.Separator) + target
		}
		return resolve(target)
	}
	return resolve(path)
}
