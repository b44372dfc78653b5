package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/atomicfile"
)

// ErrUsage marks an error in how the run was asked for.
var ErrUsage = errors.New("cannot start")

// resolve returns both folders without links, so that they can be compared.
func resolve(dir, out string) (_, _ string, err error) {
	if dir, err = resolveInput(dir); err != nil {
		return "", "", err
	}
	if out, err = filepath.Abs(out); err != nil {
		return "", "", err
	}
	out = atomicfile.Resolve(out)
	if holds(out, dir) {
		return "", "", fmt.Errorf("%w: --out holds the input folder, whose files are never changed; choose another",
			ErrUsage)
	}
	return dir, out, nil
}

func resolveInput(dir string) (string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%w: %s is not a folder", ErrUsage, dir)
	}
	dir, err := filepath.Abs(dir)
	return atomicfile.Resolve(dir), err
}

// isTranscript goes by the extension. Names that start with "._" are the metadata that macOS puts beside a file.
func isTranscript(name string) bool {
	extensions := []string{".json", ".jsonl", ".ndjson", ".traj"}
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name))) && !strings.HasPrefix(name, "._")
}

// input is a transcript that the walk found, or a path that it could not read.
type input struct {
	// path is relative to the folder that was walked.
	path string
	size int64
	err  error
}

// walk returns the transcripts below dir and outside skip, and how many other files there are.
func walk(ctx context.Context, dir, skip string) (found []input, ignored int) {
	// Every error goes into an input, so there is none left to return.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		rel := strings.TrimPrefix(path[len(dir):], string(filepath.Separator))
		switch {
		case ctx.Err() != nil:
			return fs.SkipAll
		case err != nil:
			found = append(found, input{path: rel, err: err})
		case entry.IsDir() && (path == skip && path != dir || entry.Name() == ".git"):
			return fs.SkipDir
		case entry.IsDir(), strings.HasPrefix(entry.Name(), ownPrefix):
		case !isTranscript(entry.Name()):
			ignored++
		default:
			if info, err := os.Stat(path); err != nil {
				found = append(found, input{path: rel, err: err})
			} else if info.Mode().IsRegular() {
				found = append(found, input{path: rel, size: info.Size()})
			} else {
				ignored++
			}
		}
		return nil
	})
	return found, ignored
}
