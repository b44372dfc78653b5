package batch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/compactd/compactd/internal/atomicfile"
)

// protectInputs refuses a run in which any write would land on an input, among the inputs, or on another write.
func (r *run) protectInputs(ctx context.Context, found []input) error {
	if err := r.refuseInputsInOut(ctx); err != nil {
		return err
	}
	var guard atomicfile.Guard
	for _, file := range found {
		path := filepath.Join(r.Dir, file.path)
		guard.Input(path, atomicfile.At(path))
	}
	for _, file := range append([]input{{path: journalName}, {path: lockName}}, found...) {
		output := filepath.Join(r.Out, file.path)
		if err := guard.Output(output, atomicfile.At(output)); err != nil {
			return err
		}
		if lands := atomicfile.Resolve(output); holds(r.Dir, lands) && !holds(r.Out, lands) {
			return fmt.Errorf("%s leads into the input folder, which is never changed; write somewhere else", output)
		}
	}
	return nil
}

// refuseInputsInOut refuses an output folder that is one of the input's own: it has transcripts, and no journal
// to show that a run wrote them.
func (r *run) refuseInputsInOut(ctx context.Context) error {
	_, journalErr := os.Stat(filepath.Join(r.Out, journalName))
	if !holds(r.Dir, r.Out) || !errors.Is(journalErr, fs.ErrNotExist) {
		return nil
	}
	found, _ := walk(ctx, r.Out, "")
	for _, file := range found {
		if file.err == nil {
			return fmt.Errorf("--out is inside the input folder and holds %s, which no batch is known to have "+
				"written; choose a new or empty folder", file.path)
		}
	}
	return nil
}

// holds reports whether a path is the folder or lies below it. Both are absolute and free of links.
func holds(folder, path string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}
