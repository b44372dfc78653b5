package record

import (
	"path"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
)

// paths knows how a session spells its files.
type paths struct {
	// age numbers each file by how many others were touched after it.
	age map[string]int
	// workingFolder is what relative paths seem to start from, and folder is what the lists leave out of old paths.
	// Each ends in a slash, or is "".
	workingFolder, folder string
}

func newPaths(s *analysis.Session) *paths {
	p := &paths{age: map[string]int{}}
	add := func(files ...string) {
		for _, file := range files {
			if _, known := p.age[file]; !known {
				p.age[file] = len(p.age)
			}
		}
	}
	for _, call := range slices.Backward(s.Calls) {
		add(call.Paths...)
		add(call.Changed...)
	}
	for _, entry := range slices.Backward(s.Previous.Lists.Entries) {
		if entry.Section == notes.Changed || entry.Section == notes.Read {
			add(entry.Subject)
		}
	}
	p.findFolders()
	return p
}

// findFolders picks the folder under which most relative paths are also known
// as absolute ones, and the folder that saves the most text when it is left out.
func (p *paths) findFolders() {
	const leastSavedBytes, shortestFolder = 200, 16
	matches := map[string]int{}
	savings := map[string]int{}
	for file := range p.age {
		if !path.IsAbs(file) || len(file) > maxPathBytes {
			continue
		}
		for at := range len(file) {
			if file[at] != '/' {
				continue
			}
			folder := file[:at+1]
			if _, known := p.age[file[at+1:]]; known {
				matches[folder]++
			}
			if len(folder) >= shortestFolder {
				savings[folder] += len(folder)
			}
		}
	}
	p.workingFolder = highest(matches)
	if folder := highest(savings); savings[folder] >= leastSavedBytes && pathSubject(folder) == folder {
		p.folder = folder
	}
}

// highest returns the key with the highest count, and of equals the first in order.
func highest(counts map[string]int) (best string) {
	for key, count := range counts {
		if count > counts[best] || count == counts[best] && key < best {
			best = key
		}
	}
	return best
}

// resolve returns a file's absolute path if the session has used that too.
func (p *paths) resolve(file string) string {
	if p.workingFolder == "" || path.IsAbs(file) {
		return file
	}
	absolute := path.Join(p.workingFolder, file)
	if _, known := p.age[absolute]; known {
		return absolute
	}
	return file
}

// shorten leaves the common folder out of a path. The files touched last stay whole, ready to be copied into a call.
func (p *paths) shorten(file string) string {
	const keptWhole = 24
	rest, isInside := strings.CutPrefix(file, p.folder)
	if p.folder == "" || !isInside {
		return file
	}
	if age, known := p.age[file]; known && age < keptWhole {
		return file
	}
	return notes.InFolder + rest
}

func isShortened(file string) bool { return strings.HasPrefix(file, notes.InFolder) }
