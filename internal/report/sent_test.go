package report

import (
	"strings"
	"testing"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/transcript"
)

func TestAPromptsStubsAreMatchedToTheirCallsWithoutAResult(t *testing.T) {
	var reads []Step
	for _, path := range strings.Fields("a.go b.go c.go d.go e.go f.go g.go h.go i.go") {
		reads = append(reads, Tool("read_file", path+" "+Prose("same", 900), "path", path))
	}
	for _, format := range Formats() {
		t.Run(format, func(t *testing.T) {
			history := Render(format, User("Go."), reads)
			compaction := compact(t, history, 7000)
			sent, err := Compare(history, compaction.Result.Transcript, transcript.Format(format))
			Must(t, err)
			Equal(t, "there are several stubs", len(sent.Stubs) > 1, true)
			for _, c := range sent.Stubs {
				path, _, _ := strings.Cut(c.Original, " ")
				Has(t, c.Stub, path)
				Has(t, c.Label, path)
			}

			uncut, err := Compare(history, history, transcript.Format(format))
			Must(t, err)
			Equal(t, "stubs in a prompt that was not cut", len(uncut.Stubs), 0)
		})
	}
}
