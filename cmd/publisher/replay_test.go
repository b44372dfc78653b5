package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/compactd/compactd/internal/cli"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestReplayTakesABudgetAThresholdBothOrNeither(t *testing.T) {
	session := Render("chat", User("Go."), Work("w", 30, 500))
	for flags, c := range map[string]struct {
		code int
		says string
	}{
		"":                                      {0, "No recommendation. The session is too short"},
		"--budget=8000":                         {0, "Recommended: --threshold "},
		"--cache=1h":                            {0, "a write 2."},
		"--cache=2h":                            {2, "--cache must be one of"},
		"--budget=8000 --json":                  {0, `"threshold": 7200`},
		"--budget=900000":                       {0, "No recommendation. The session never crosses"},
		"--threshold=3000":                      {0, "of never compacting"},
		"--threshold=3000 --json":               {0, `"budget": 3000`},
		"--threshold=3000 --budget=8000 --json": {0, `"budget": 8000`},
		"--threshold=3000 --budget=2000":        {2, "--budget 2000 is below --threshold 3000"},
		"--threshold=0":                         {2, "--threshold is 0"},
		"--budget=0":                            {2, "--budget is 0"},
		"--target=100":                          {2, "--target needs --threshold"},
	} {
		var out bytes.Buffer
		streams := cli.Streams{In: bytes.NewReader(session), Out: &out, Err: &out}
		Equal(t, flags, run(t.Context(), strings.Fields("replay - "+flags), streams), c.code)
		Has(t, out.String(), c.says)
	}
}

func TestReplayRecommendsAThresholdForASavedSession(t *testing.T) {
	// Claude Code reads 40 files of about 2,000 tokens, and pauses for ten minutes before the twentieth result.
	session := func(usage string) string {
		var log strings.Builder
		at := time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC)
		add := func(role, content, more string) {
			at = at.Add(time.Second)
			fmt.Fprintf(&log, `{"uuid":"%d","type":%q,"timestamp":%q,"message":{"content":[%s]%s}}`+"\n",
				at.Unix(), role, at.Format(time.RFC3339), content, more)
		}
		add("user", `{"type":"text","text":"Go."}`, "")
		for i := range 40 {
			add(
				"assistant",
				fmt.Sprintf(`{"type":"tool_use","id":"c%d","name":"Read","input":{"file_path":"f%[1]d"}}`, i),
				`,"usage":{"input_tokens":15000`+usage+"}",
			)
			if i == 19 {
				at = at.Add(10 * time.Minute)
			}
			add("user", fmt.Sprintf(`{"type":"tool_result","tool_use_id":"c%d","content":%q}`,
				i, strings.Repeat(fmt.Sprintf("line of file %d\n", i), 350)), "")
		}
		return log.String()
	}
	const hour = `,"cache_creation":{"ephemeral_1h_input_tokens":7}`
	for _, c := range []struct{ usage, flags, says string }{
		{"", "", "\n  gateway run --threshold "},
		{"", "", "Prompts include 14,9"},
		{"", "--threshold=60000", "lasts 5 minutes, and had expired before 1 of"},
		{hour, "--threshold=60000", "lasts 60 minutes, and had expired before 0 of"},
		{hour, "--threshold=60000 --cache=5m", "lasts 5 minutes"},
		{"", "--threshold=60000 --overhead-tokens=9 --json", `"overhead_tokens": 9,`},
	} {
		var out bytes.Buffer
		streams := cli.Streams{In: strings.NewReader(session(c.usage)), Out: &out, Err: &out}
		Equal(t, c.flags, run(t.Context(), strings.Fields("replay - "+c.flags), streams), 0)
		Has(t, out.String(), c.says)
	}
}
