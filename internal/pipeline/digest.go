package pipeline

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

const digestHeading = "## Digest (no model was available, so these are excerpts, oldest first)"

// writeDigest stands in for a model: it keeps an earlier model's summary as far as
// that fits, and then the start of each message, preferring the newest.
func writeDigest(s *analysis.Session, plan summaryPlan) string {
	summary, earlierDigest, _ := strings.Cut(s.Previous.Summary, digestHeading)
	summary = notes.Shorten(strings.TrimSpace(summary), plan.tokens/2)
	room := plan.tokens - tokens.Estimate(summary+"\n\n"+digestHeading)

	candidates := slices.Collect(strings.Lines(strings.TrimSpace(earlierDigest)))
	for _, b := range s.Transcript.Blocks {
		const excerptBytes = 280
		switch {
		case b.Row.Index >= s.FirstRow(plan.cut.Before), b.Blank(), draft.SurvivesSummary(s, b):
		case b.IsText(transcript.RoleAssistant):
			candidates = append(candidates, "- Assistant: "+toolcall.Excerpt(s.Text(b), excerptBytes))
		case b.Kind == transcript.Text && s.Of(b).Class == analysis.UserWords:
			candidates = append(candidates, "- User: "+toolcall.Excerpt(s.Text(b), excerptBytes))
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
