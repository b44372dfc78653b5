package main

import (
	"os"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestNoCommandWritesOverAnInputOrAnotherOutput(t *testing.T) {
	t.Setenv("NATS_URL", "")
	t.Setenv("COMPACTD_NATS", "")
	const input, twice = "is the input", "are the same file"
	for _, c := range []struct{ args, appendsTo, says string }{
		{args: "compact --threshold=9 - -o f", says: input},
		{args: "compact --threshold=9 f --html f", says: input},
		{args: "compact --threshold=9 f --todos todos --report todos", says: input},
		{args: "compact --threshold=9 f --creds todos -o todos", says: input},
		{args: "compact --threshold=9 f", appendsTo: "f", says: input},
		{args: "compact --threshold=9 -", appendsTo: "f", says: input},
		{args: "compact --threshold=9 f -o x --report x", says: twice},
		{args: "compact --threshold=9 f -o x --html ./x", says: twice},
		{args: "compact --threshold=9 f --report log", appendsTo: "log", says: twice},
		{args: "submit --threshold=9 f", appendsTo: "f", says: input},
		{args: "replay --threshold=9 f", appendsTo: "f", says: input},
		{args: "restore --store=s - -o f", says: input},
		{args: "restore --store=s f", appendsTo: "f", says: input},
		{args: "result job -o x --report x", says: twice},
		{args: "dead show job -o log", appendsTo: "log", says: twice},
	} {
		t.Run(c.args, func(t *testing.T) {
			t.Chdir(t.TempDir())
			files := map[string]string{"f": string(Render("chat", User("Go."))), "todos": "[]", "log": "earlier"}
			for path, text := range files {
				rig.WriteFile(t, path, []byte(text))
			}
			open := func(path string, flag int) *os.File {
				file, err := os.OpenFile(path, flag, 0)
				Must(t, err)
				t.Cleanup(func() { Must(t, file.Close()) })
				return file
			}
			var said strings.Builder
			streams := cli.Streams{In: open("f", os.O_RDONLY), Out: &said, Err: &said}
			if c.appendsTo != "" {
				streams.Out = open(c.appendsTo, os.O_WRONLY|os.O_APPEND)
			}
			Equal(t, "exit code", run(t.Context(), strings.Fields(c.args), streams), cli.ExitUsage)
			Has(t, said.String(), c.says)
			for path, text := range files {
				Equal(t, path, rig.ReadFile(t, path), text)
			}
		})
	}
}
