package agents

import "bytes"

// IsSummary reports whether text is a summary that an agent's own compactor wrote.
func IsSummary(text string) bool { return hasAnyPrefix(text, known.summaryPrefixes) }

// SummaryEnds start the lines with which agents close their own summaries.
func SummaryEnds() []string { return known.summaryEnds }

// MayHoldSummary is a quick test on the first bytes of a message, which may still be JSON.
func MayHoldSummary(head []byte) bool {
	return containsAnyBytes(head, known.summaryPrefixes) || bytes.Contains(head, []byte(hermesMerged))
}

// AsksForSummary reports whether an agent's own compactor wrote a message, which may still be JSON.
func AsksForSummary(message []byte) bool {
	const searched = 2000
	return containsAnyBytes(message[:min(len(message), searched)], known.summaryRequests)
}
