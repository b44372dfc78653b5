package batch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/compactd/compactd/internal/llm"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

func TestARunThatWouldWriteOverAFileIsRefusedBeforeItStarts(t *testing.T) {
	for _, c := range []struct {
		name, out    string
		link         func(target, name string) error
		target, from string
		says         string
	}{
		{"an output links to its input", "out", os.Symlink, "../in/a.json", "out/a.json", "is the input"},
		{"an output links to another input", "out", os.Symlink, "../in/sub/a.json", "out/a.json", "is the input"},
		{"an input links to an output", "out", os.Symlink, "../out/old.json", "in/old.json", "is the input"},
		{"an input links to an output to come", "out", os.Symlink, "../out/a.json", "in/z.json", "is the input"},
		{"a hard link", "out", os.Link, "in/a.json", "out/a.json", "is the input"},
		{"a folder links back", "out", os.Symlink, "../in/sub", "out/sub", "is the input"},
		{"a folder links among the inputs", "out", os.Symlink, "../in/new", "out/sub", "into the input folder"},
		{"two outputs meet", "out", os.Symlink, ".", "out/sub", "the same file"},
		{"the journal is an input", "out", os.Symlink, "../in/a.json", "out/" + journalName, "is the input"},
		{"an output is the journal", "out", os.Symlink, journalName, "out/a.json", "the same file"},
		{"the output folder is one of the input's", "in/sub", nil, "", "", "no batch is known to have written"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			files := []string{"in/a.json", "in/sub/a.json", "out/old.json"}
			for _, path := range files {
				rig.WriteFile(t, path, []byte("mine"))
			}
			if c.link != nil {
				Must(t, c.link(c.target, c.from))
			}
			_, err := Run(t.Context(), Config{Dir: "in", Out: c.out})
			Equal(t, "a usage error", errors.Is(err, ErrUsage), true)
			Has(t, fmt.Sprint(err), c.says)
			for _, path := range files {
				Equal(t, path, rig.ReadFile(t, path), "mine")
			}
		})
	}
}

func TestAFullDiskStopsTheRunAndTheNextPaysForNothingTwice(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full to stand for a full disk")
	}
	url := rig.Server(t)
	standIn := NewLLM(t, nil)
	rig.Worker(t, url, worker.Config{Summarizer: rig.Summarizer(t, standIn, llm.Config{})})
	config := Config{Dir: t.TempDir(), Out: t.TempDir(), Client: rig.Client(t, url), InFlight: 1}
	config.Request.Threshold = 3000
	for _, name := range []string{"a", "b", "c"} {
		transcript := Render("chat", User("Go."), Say(Prose(name, 5000)), User("More."), Say("Yes."), User("Go on."),
			Say("Yes."), User("And then?"), Say("Yes."), User("Finish."))
		rig.WriteFile(t, filepath.Join(config.Dir, name+".json"), transcript)
	}
	full := filepath.Join(config.Out, "a.json")
	Must(t, os.Symlink("/dev/full", full))

	_, err := Run(rig.Context(t), config)
	Has(t, fmt.Sprint(err), "no space left", "a.json")
	Equal(t, "summaries bought", len(standIn.Requests()), 1)

	Must(t, os.Remove(full))
	tally, err := Run(rig.Context(t), config)
	Must(t, err)
	Equal(t, "files summarized", tally.Files["summarized"], 3)
	Equal(t, "summaries bought in all", len(standIn.Requests()), 3)
}
