package bench

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/compactd/compactd/internal/saved"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

var folder = flag.String(
	"transcripts",
	"",
	"a folder of transcripts or saved sessions, absolute or from the repository's root; without it they are generated",
)

// input is a transcript, and the threshold that cuts it to a quarter.
type input struct {
	data    []byte
	quarter int
}

func inputOf(data []byte) (input, error) {
	t, err := transcript.Parse(data, "")
	if err != nil {
		return input{}, err
	}
	t.Measure()
	return input{data, max(1, t.Tokens()/4)}, nil
}

func mustInput(tb testing.TB, data []byte) input {
	tb.Helper()
	in, err := inputOf(data)
	Must(tb, err)
	return in
}

// allInputs returns the folder's transcripts, or generated ones of every format.
func allInputs(b *testing.B) []input {
	b.Helper()
	if *folder == "" {
		return slices.Concat(generatedOf(b, 100e3), generatedOf(b, 300e3), generatedOf(b, 850e3))
	}
	inputs, err := readFolder()
	Must(b, err)
	return inputs
}

// inputsOf returns the transcripts within a quarter of a size, and generates some if there are none.
func inputsOf(b *testing.B, bytes int) []input {
	b.Helper()
	near := slices.DeleteFunc(
		slices.Clone(allInputs(b)),
		func(in input) bool { return len(in.data) < bytes*3/4 || len(in.data) > bytes*5/4 },
	)
	if len(near) == 0 {
		fmt.Printf("the folder has no transcript of about %d KB, so those are generated\n", bytes/1000)
		return generatedOf(b, bytes)
	}
	return near
}

func generatedOf(tb testing.TB, bytes int) (inputs []input) {
	tb.Helper()
	for _, format := range Formats() {
		inputs = append(
			inputs,
			mustInput(tb, session{rounds: bytes / bytesPerRound, lines: 40, skills: 3}.render(format)),
		)
	}
	return inputs
}

var readFolder = sync.OnceValues(func() (inputs []input, err error) {
	dir := *folder
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		found, err := readFile(path)
		inputs = append(inputs, found...)
		if err != nil {
			fmt.Printf("left out %s: %v\n", path, err)
		}
		return nil
	})
	if err == nil && len(inputs) == 0 {
		err = fmt.Errorf("%s holds no transcript", dir)
	}
	return inputs, err
})

func readFile(path string) (inputs []input, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := saved.Parse(data)
	if err != nil {
		return nil, err
	}
	for _, data := range file.Transcripts {
		in, err := inputOf(data)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func totalMB(inputs []input) (total float64) {
	for _, in := range inputs {
		total += float64(len(in.data)) / megabyte
	}
	return total
}
