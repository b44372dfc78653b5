package main

import (
	"bytes"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/cli"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestReplayTakesABudgetAThresholdBothOrNeither(t *testing.T) {
	session := Render("chat", User("Go."), Work("w", 30, 500))
	for flags, c := range map[string]struct {
		code int
		says string
	}{
		"":                                      {0, "Recommended: --threshold "},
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
