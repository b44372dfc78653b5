package atomicfile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Guard finds an output that would land on an input or on another output, whatever names they go by.
// Add every input before the first output. The zero value is ready to use.
type Guard struct {
	claims map[key][]claim
}

// Place is a file, or the spot where one would be created. The zero value is one that nothing can be lost in,
// such as a pipe or a terminal.
type Place struct {
	// existing is the file itself, or else the nearest folder above it that exists.
	existing fs.FileInfo
	// below is the path from that folder to the file.
	below string
}

// key narrows down the claims that may be of the same place, so that a large batch is not checked pair by pair.
type key struct {
	hint  uint64
	below string
}

type claim struct {
	existing fs.FileInfo
	name     string
	isInput  bool
}

// At returns the place that a path leads to.
func At(path string) Place {
	info, err := os.Stat(path)
	if err != nil {
		path = Resolve(path)
		info, err = os.Stat(path)
	}
	if err == nil {
		return regular(info)
	}
	var below string
	for err != nil && path != filepath.Dir(path) {
		below = filepath.Join(filepath.Base(path), below)
		path = filepath.Dir(path)
		info, err = os.Stat(path)
	}
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" { // their usual file systems ignore case
		below = strings.ToLower(below)
	}
	return Place{existing: info, below: below}
}

// Behind returns the file that a standard stream is redirected to or from, if it is.
func Behind(stream any) Place {
	file, ok := stream.(*os.File)
	if !ok {
		return Place{}
	}
	info, err := file.Stat()
	if err != nil {
		return Place{}
	}
	return regular(info)
}

func regular(info fs.FileInfo) Place {
	if !info.Mode().IsRegular() {
		return Place{}
	}
	return Place{existing: info}
}

// Input adds a place that is read. The name is for errors.
func (g *Guard) Input(name string, place Place) { g.claim(name, place, true) }

// Output adds a place that will be written, and fails if it is taken.
func (g *Guard) Output(name string, place Place) error {
	switch holder := g.claim(name, place, false); {
	case holder == nil:
		return nil
	case holder.isInput:
		return fmt.Errorf("%s is the input %s, which is never changed; write somewhere else", name, holder.name)
	default:
		return fmt.Errorf("%s and %s are the same file, so one would be lost; give each its own", holder.name, name)
	}
}

// claim takes a place, or returns the claim that holds it already.
func (g *Guard) claim(name string, place Place, isInput bool) *claim {
	if place.existing == nil {
		return nil
	}
	k := key{hint: identityHint(place.existing), below: place.below}
	for _, holder := range g.claims[k] {
		if os.SameFile(holder.existing, place.existing) {
			return &holder
		}
	}
	if g.claims == nil {
		g.claims = map[key][]claim{}
	}
	g.claims[k] = append(g.claims[k], claim{existing: place.existing, name: name, isInput: isInput})
	return nil
}
