package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestRecallSearchesFromAFileOrAReference(t *testing.T) {
	t.Setenv("NATS_URL", "")
	t.Setenv("COMPACTD_NATS", "")
	t.Chdir(t.TempDir())
	publisher := func(args string, wantCode int) string {
		var said strings.Builder
		streams := cli.Streams{In: strings.NewReader(""), Out: &said, Err: &said}
		Equal(t, args, run(t.Context(), append(strings.Fields(args), "--store=store"), streams), wantCode)
		return said.String()
	}
	const line = "replica-7 lagged by 4120 ms"
	log := Tool("read_file", Prose("a", 300)+"\n"+line+"\n"+Prose("b", 300), "path", "db.log")
	rig.WriteFile(t, "whole", Render("chat", User("Go."), log, Work("a", 12, 500)))
	publisher("compact whole --threshold=3000 --archive -o compacted", 0)
	compacted := rig.ReadFile(t, "compacted")
	Lacks(t, compacted, line)
	ref := regexp.MustCompile(`range of them: recall ([\d:-]+)`).FindStringSubmatch(compacted)[1]

	for _, args := range []string{"--query=lagged compacted", "--query=#1 compacted", "--query=lagged " + ref} {
		Has(t, publisher("recall "+args, 0), "#1 the result of read_file db.log:", line)
	}
	Has(t, publisher("recall --query=zeppelin compacted", 0), "nothing in the earlier turns matches")
	Has(t, publisher("recall --query=lagged whole", 0), "#1 the result of read_file db.log:", line)
}
