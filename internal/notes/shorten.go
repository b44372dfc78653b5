package notes

import (
	"strings"

	"github.com/compactd/compactd/internal/tokens"
)

// Shorten fits a summary into a budget by taking lines off the ends of its
// longest sections, so that the last sections are not the only ones to suffer.
func Shorten(summary string, budget int) string {
	if tokens.Estimate(summary) <= budget {
		return summary
	}
	sections := strings.Split(strings.ReplaceAll(summary, "\n#", "\n\x00#"), "\x00")
	low, high := 0, budget
	for low < high { // the largest allowance for each section with which all fit
		each := (low + high + 1) / 2
		if tokens.Estimate(capSections(sections, each)) <= budget {
			low = each
		} else {
			high = each - 1
		}
	}
	// With fewer tokens each, the sections would be little more than headings, so keep the start instead.
	const usefulSection = 12
	if low < usefulSection {
		return strings.TrimSpace(wholeLines(summary, budget))
	}
	return capSections(sections, low)
}

func capSections(sections []string, each int) string {
	var capped strings.Builder
	for _, section := range sections {
		capped.WriteString(wholeLines(section, each))
	}
	return strings.TrimSpace(capped.String())
}

// wholeLines returns the start of text within a limit. It ends at a line where that loses little, or else at a word.
func wholeLines(text string, limit int) string {
	if tokens.Estimate(text) <= limit {
		return text
	}
	const ellipsisTokens = 3
	start := tokens.Prefix(text, limit-ellipsisTokens)
	if end := strings.LastIndexByte(start, '\n'); end > len(start)/2 {
		return start[:end+1]
	}
	if end := strings.LastIndexByte(start, ' '); end > len(start)/2 {
		start = start[:end]
	}
	return start + "…\n"
}
