package main

import (
	"testing"

	"github.com/compactd/compactd/internal/gateway/provider"
	"github.com/compactd/compactd/internal/gateway/sessions"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestTheClosingLineSaysWhatWasSaved(t *testing.T) {
	saved := sessions.Totals{Requests: 3, Compactions: 1, Original: 9000, Forwarded: 5000}
	reported := saved
	reported.Reported = provider.Usage{Prompt: 5100, CacheRead: 2000, CacheWrite: 30}
	remembered := saved
	remembered.Searches = 4
	remembered.Summaries = sessions.Summaries{
		Written: 2, Failed: 1, Input: provider.Usage{Prompt: 9000, CacheRead: 8000}, Output: 700,
	}
	grown := sessions.Totals{Requests: 1, Original: 10, Forwarded: 20}
	const start = "requests: 3, compactions: 1; about 4,000 of 9,000 prompt tokens "
	for _, c := range []struct {
		totals sessions.Totals
		dryRun bool
		want   string
	}{
		{sessions.Totals{}, false, "the gateway read no prompt."},
		{saved, false, start + "were removed."},
		{saved, true, start + "would have been removed (dry run)."},
		{reported, false, start + "were removed. " +
			"The provider reported 5,100, of which 2,000 were cache reads and 30 cache writes."},
		{remembered, false, start + "were removed. Summaries: 2 written and 1 failed, " +
			"for 9,000 more input tokens (8,000 cache reads) and 700 of output. Searches answered: 4."},
		{grown, false, "requests: 1, compactions: 0; about 0 of 10 prompt tokens were removed."},
	} {
		Equal(t, "the line", savings(c.totals, c.dryRun), c.want)
	}
}
