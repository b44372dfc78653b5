package pipeline

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
)

const digestHeading = "## Digest (no model was available, so these are excerpts, oldest first)"

// writeDigest stands in for a model: it keeps an earlier model's summary as far as
// that fits, and then the start of each reply, preferring the newest. The user's
// messages are quoted beside it, so it has their excerpts only if those quotes do not all fit.
func writeDigest(s *analysis.Session, plan summaryPlan) string {
	summary, earlierDigest, _ := strings.Cut(s.Previous.Summary, digestHeading)
	summary = notes.Shorten(strings.TrimSpace(summary), plan.tokens/2)
	room := plan.tokens - tokens.Estimate(summary+"\n\n"+digestHeading)

	candidates := slices.Collect(strings.Lines(strings.TrimSpace(earlierDigest)))
	for _, passage := range s.Passages {
		const excerptBytes = 280
		b := passage.Block
		switch {
		case b != nil && (b.Row.Index >= s.FirstRow(plan.cut.Before) || draft.SurvivesSummary(s, b)):
		case passage.Source.IsAssistants():
			candidates = append(candidates, "- Assistant: "+toolcall.Excerpt(passage.Text, excerptBytes))
		case passage.Source.IsUsers() && plan.omitsWords:
			candidates = append(candidates, "- User: "+toolcall.Excerpt(passage.Text, excerptBytes))
		}
	}
	var lines []string
	for _, line := range slices.Backward(candidates) {
		line = strings.TrimSpace(line)
		room -= tokens.Estimate(line) + 1
		if room < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	text := strings.TrimSpace(summary + "\n\n" + digestHeading + "\n" + strings.Join(lines, "\n"))
	return notes.Shorten(text, plan.tokens)
}
