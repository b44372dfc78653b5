package pipeline

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

const digestHeading = "## Digest (no model was available, so these are excerpts, oldest first)"

// digest stands in for a summary: an earlier model's summary as far as it fits,
// and then the start of each message, the newest first to be chosen.
func (j *job) digest(plan summaryPlan) {
	summary, earlier, _ := strings.Cut(j.previous.Summary, digestHeading)
	summary = notes.Shorten(strings.TrimSpace(summary), plan.budget/2)
	room := plan.budget - tokens.Estimate(summary+"\n\n"+digestHeading)

	candidates := slices.Collect(strings.Lines(strings.TrimSpace(earlier)))
	for _, b := range j.t.Blocks {
		const excerptBytes = 280
		switch {
		case b.Row.Index >= j.t.Groups[plan.cut].From, b.Blank(), j.outlivesSummary(b):
		case b.IsText(transcript.RoleAssistant):
			candidates = append(candidates, "- Assistant: "+excerpt(j.text(b), excerptBytes))
		case b.Kind == transcript.Text && j.items[b.Index].class == words:
			candidates = append(candidates, "- User: "+excerpt(j.text(b), excerptBytes))
		}
	}
	var lines []string
	for _, line := range slices.Backward(candidates) {
		line = strings.TrimSpace(line)
		if room -= tokens.Estimate(line) + 1; room < 0 {
			break
		}
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	text := strings.TrimSpace(summary + "\n\n" + digestHeading + "\n" + strings.Join(lines, "\n"))
	j.replaceTurns(plan, notes.Shorten(text, plan.budget))
	j.digested = true
}
