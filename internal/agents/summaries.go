package agents

import (
	"slices"
	"strings"
)

// mergedSummary describes a message that holds an older message first, and the agent's summary after it.
type mergedSummary struct {
	// start opens the message, and divider starts the line before the summary.
	start, divider string
}

// IsSummary reports whether text is a summary that an agent's own compactor wrote.
func IsSummary(text string) bool { return hasAnyPrefix(text, known.summaryPrefixes) }

// SummaryEnds start the lines with which agents close their own summaries.
func SummaryEnds() []string { return known.summaryEnds }

// MayHoldSummary is a quick test on the first bytes of a message, which may still be JSON.
func MayHoldSummary(head []byte) bool {
	isMerged := func(m mergedSummary) bool { return containsAnyBytes(head, []string{m.start}) }
	return containsAnyBytes(head, known.summaryPrefixes) || slices.ContainsFunc(known.mergedSummaries, isMerged)
}

// MergedSummary finds the summary in a message that holds something else first.
// It returns where the dividing line starts, and where the summary does.
func MergedSummary(text string) (divider, summary int, found bool) {
	for _, merged := range known.mergedSummaries {
		if !strings.HasPrefix(text, merged.start) {
			continue
		}
		if at := strings.Index(text, "\n"+merged.divider); at >= 0 {
			return at + 1, at + 1 + len(firstLine(text[at+1:])), true
		}
	}
	return 0, 0, false
}

// AsksForSummary reports whether an agent's own compactor wrote a message, which may still be JSON.
func AsksForSummary(message []byte) bool {
	const searched = 2000
	return containsAnyBytes(message[:min(len(message), searched)], known.summaryRequests)
}
