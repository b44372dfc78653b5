package atomicfile_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/compactd/compactd/internal/atomicfile"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestAnOutputMayNotLandOnAnInputOrAnotherOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	Must(t, os.MkdirAll("dir/deep", 0o700))
	Must(t, os.WriteFile("dir/in", nil, 0o600))
	Must(t, os.Link("dir/in", "hard"))
	for link, target := range map[string]string{
		"soft": "dir/in", "folder": "dir", "deep": "dir/deep", "dangling": "new", "ahead": "later", "loop": "loop",
	} {
		Must(t, os.Symlink(target, link))
	}
	const input, twice, fine = "is the input", "are the same file", "<nil>"
	for _, c := range []struct{ first, second, want string }{
		{"new", "other", fine},
		{"new", "dir/new", fine},
		{"new", "loop", fine},
		{os.DevNull, os.DevNull, fine},
		{"new", "dir/in", input},
		{"new", "soft", input},
		{"new", "hard", input},
		{"new", "folder/in", input},
		{"new", "deep/../in", input},
		{"later/page", "later/../soft", input},
		{"new", "./new", twice},
		{"new", "dangling", twice},
		{"dir/a/b", "folder/a/b", twice},
		{"later/a", "ahead/a", twice},
	} {
		var guard atomicfile.Guard
		guard.Input("in", atomicfile.At("dir/in"))
		Must(t, guard.Output(c.first, atomicfile.At(c.first)))
		t.Run(c.second, func(t *testing.T) {
			Has(t, fmt.Sprint(guard.Output(c.second, atomicfile.At(c.second))), c.want)
		})
	}
}
