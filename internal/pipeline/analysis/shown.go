package analysis

import (
	"cmp"

	"github.com/compactd/compactd/internal/transcript"
)

// shownFiles remembers the results that showed a file, to find the one that an "unchanged" notice stands for.
//
// It cannot use [Session.File], whose answer may change as calls are added. The gateway puts
// the text back in the place of the notice, and must do so in the same way on every request.
type shownFiles struct {
	// byArguments holds the newest result of each read, whose arguments may name a range of lines.
	byArguments map[uint64]*transcript.Block
	// byPath holds the newest result for each clean path.
	byPath map[string]*transcript.Block
	// inFull holds, for a relative path, the shortest full one that ends with it.
	inFull map[string]string
}

func newShownFiles() shownFiles {
	return shownFiles{map[uint64]*transcript.Block{}, map[string]*transcript.Block{}, map[string]string{}}
}

func (f shownFiles) add(read *Call, result *transcript.Block) {
	file := cleanPath(read.Paths[0])
	f.byArguments[read.ArgumentsHash] = result
	f.byPath[file] = result
	for _, rest := range splits(file) {
		if other, found := f.inFull[rest]; !found || len(file) <= len(other) {
			f.inFull[rest] = file
		}
	}
}

// find returns the closest match for a read among those added so far, or nil.
func (f shownFiles) find(read *Call) *transcript.Block {
	file := cleanPath(read.Paths[0])
	found := cmp.Or(f.byArguments[read.ArgumentsHash], f.byPath[file], f.byPath[f.inFull[file]])
	for _, rest := range splits(file) {
		found = cmp.Or(found, f.byPath[rest])
	}
	return found
}
