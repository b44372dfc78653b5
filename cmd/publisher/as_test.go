package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestWhatASessionComesOutAs(t *testing.T) {
	session := `{"type":"session","id":"s"}` + "\n"
	for _, message := range []string{
		`"user","content":"Read the menu."`,
		`"assistant","content":[{"type":"toolCall","id":"a","name":"read","arguments":{"path":"menu.txt"}}]`,
		`"toolResult","toolCallId":"a","content":"` + strings.Repeat(`soup 3.50\n`, 2000) + `"`,
		`"assistant","content":"Done."`,
		`"user","content":"Thanks."`,
	} {
		session += fmt.Sprintf(`{"type":"message","message":{"role":%s}}`+"\n", message)
	}
	for _, c := range []struct {
		command string
		code    int
		// saysOnce is part of what the command prints, and compacted is the file that then ends in a compaction.
		saysOnce, compacted string
	}{
		{"compact in/a.jsonl", cli.ExitOK, "request body", ""},
		{"batch in --out out", cli.ExitOK, "request body", ""},
		{"compact in/a.jsonl --as session -o out/a.jsonl", cli.ExitOK, "pruned,", "out/a.jsonl"},
		{"batch in --as session --out out", cli.ExitOK, "not a session", "out/a.jsonl"},
		{"compact in/a.jsonl --as session --in-place --min-idle 0", cli.ExitOK, "pruned,", "in/a.jsonl"},
		{"batch in --as session --in-place --min-idle 0", cli.ExitOK, "not a session", "in/a.jsonl"},
		{"compact in/a.jsonl --as session --in-place", cli.ExitFailure, "may be in use", ""},
		{"compact in/body.json --as session", cli.ExitUsage, "not a session that", ""},
		{"compact in/a.jsonl --as session -o in/a.jsonl", cli.ExitUsage, "is the input", ""},
		{"compact - --as session --in-place", cli.ExitUsage, "needs a file", ""},
		{"batch in --in-place", cli.ExitUsage, "needs --as session", ""},
		{"batch in --as session --in-place --out out", cli.ExitUsage, "takes no --out", ""},
		{"batch in --as session", cli.ExitUsage, "--out DIR", ""},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Chdir(t.TempDir())
			rig.WriteFile(t, "in/a.jsonl", []byte(session))
			rig.WriteFile(t, "in/b.jsonl", []byte(session))
			rig.WriteFile(t, "in/body.json", Render("chat", User("Go.")))
			runOnce := func() (said, file string) {
				var out, messages strings.Builder
				args := append(strings.Fields(c.command), "--threshold=2000", "--nats=")
				Equal(t, "exit code", run(t.Context(), args, cli.Streams{Out: &out, Err: &messages}), c.code)
				data, _ := os.ReadFile(c.compacted)
				return messages.String(), string(data)
			}
			said, file := runOnce()
			Equal(t, said, strings.Count(said, c.saysOnce), 1)
			if c.compacted == "" {
				return
			}
			Lacks(t, said, "request body")
			addition, isIntact := strings.CutPrefix(file, session)
			Equal(t, "the old bytes stay", isIntact, true)
			Has(t, addition, `"compaction"`, "[pruned: ")
			_, again := runOnce()
			Equal(t, "a second run changes nothing", again == file, true)
		})
	}
}
