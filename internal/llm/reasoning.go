package llm

import (
	"regexp"
	"slices"
	"strings"
)

const reasoningTag = `(?:think|thinking|thought|reasoning)>`

var (
	opensReasoning = regexp.MustCompile(`(?i)^\s*<` + reasoningTag)
	// A tag beside a backtick or before a quotation mark is being talked about.
	closesReasoning = regexp.MustCompile("(?i)(?:^|[^`])(</" + reasoningTag + ")(?:$|[^`\"'])")
	reasoningLines  = regexp.MustCompile(`(?ims)^<` + reasoningTag + `.*?</` + reasoningTag + `[ \t\r]*(?:\n|\z)`)
)

// withoutReasoning removes a model's reasoning from its answer, and keeps tags that the answer only quotes.
func withoutReasoning(text string) string {
	for {
		opened := opensReasoning.MatchString(text)
		closing := closesReasoning.FindStringSubmatchIndex(text)
		if closing == nil && opened {
			return ""
		}
		if closing == nil {
			break
		}
		before, after := text[:closing[2]], text[closing[3]:]
		if !opened && !isReasoning(before, after) {
			break
		}
		text = after
	}
	return strings.TrimSpace(withoutInnerReasoning(text))
}

// isReasoning judges the text before a closing tag. A chat template may have opened the tag itself, so it is
// reasoning if the summary has not begun, or if it was a draft and the summary begins again.
func isReasoning(before, after string) bool {
	draft := readSections(before)
	if len(draft) == 0 {
		return true
	}
	final := readSections(after)
	return len(final) > 0 && final[0].name == "goal" &&
		slices.ContainsFunc(draft, func(s section) bool { return s.name == "goal" })
}

// withoutInnerReasoning removes blocks that stand on lines of their own, unless a code fence quotes them.
func withoutInnerReasoning(text string) string {
	var kept strings.Builder
	copied := 0
	for _, block := range reasoningLines.FindAllStringIndex(text, -1) {
		start, end := block[0], block[1]
		fenced := strings.Count(text[:start], "```")%2 == 1
		if !fenced && len(readSections(text[start:end])) == 0 {
			kept.WriteString(text[copied:start])
			copied = end
		}
	}
	return kept.String() + text[copied:]
}
