package notes

import (
	"sort"
	"strings"

	"github.com/compactd/compactd/internal/tokens"
)

// Shorten fits a summary into a budget by taking lines off the ends of its
// longest sections, so that the last sections are not the only ones to suffer.
func Shorten(summary string, budget int) string {
	if tokens.Estimate(summary) <= budget {
		return summary
	}
	sections := splitSections(summary)
	// This is the largest allowance for each section with which all fit.
	each := sort.Search(budget, func(n int) bool { return tokens.Estimate(capSections(sections, n+1)) > budget })
	// With fewer tokens each, the sections would be little more than headings, so keep the start instead.
	const usefulSection = 12
	if each < usefulSection {
		return strings.TrimSpace(wholeLines(summary, budget))
	}
	return capSections(sections, each)
}

// splitSections cuts a summary before each Markdown heading, and before the requested headings in any other style.
func splitSections(summary string) []string {
	var sections []string
	seen := map[string]bool{} // a heading's word may also start the items of a list
	start, at := 0, 0
	for line := range strings.Lines(summary) {
		name, _, isHeading := ReadHeading(line)
		if at > 0 && (strings.HasPrefix(line, "#") || isHeading && !seen[name]) {
			sections = append(sections, summary[start:at])
			start = at
		}
		seen[name] = true
		at += len(line)
	}
	return append(sections, summary[start:])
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
