package agents

import (
	"bytes"
	"slices"
	"strings"
)

// Author is who wrote a text in a user message.
type Author uint8

// The authors.
const (
	Person Author = iota
	// Machine text is an agent's own notice or output, and can be pruned like a tool's.
	Machine
	// Instructions are standing rules that an agent injects. They are no request, and are kept.
	Instructions
)

// AuthorOf tells who wrote a text in a user message. A person wrote it if anything
// stands outside the agents' own tags.
func AuthorOf(text string) Author {
	text = strings.TrimSpace(text)
	if hasAnyPrefix(text, known.instructionPrefixes) {
		return Instructions
	}
	for strings.HasPrefix(text, "<") {
		name := text[1:max(1, strings.IndexAny(text, "> \n"))]
		if !slices.Contains(known.machineTags, name) {
			return Person
		}
		_, rest, closed := strings.Cut(text, "</"+name+">")
		if !closed {
			return Person
		}
		text = strings.TrimSpace(rest)
	}
	if text == "" || hasAnyPrefix(text, known.machinePrefixes) {
		return Machine
	}
	return Person
}

// QuotesUser reports whether a result passes on the user's words, as a rejected call's does.
func QuotesUser(result []byte) bool {
	const searched = 400
	start := result[:min(len(result), searched)]
	return slices.ContainsFunc(known.userPhrases,
		func(phrase string) bool { return bytes.Contains(start, []byte(phrase)) })
}

// IsSummary reports whether text is a summary that an agent's own compactor wrote.
func IsSummary(text string) bool { return hasAnyPrefix(text, known.summaryPrefixes) }

// SummaryEnds start the lines with which agents close their own summaries.
func SummaryEnds() []string { return known.summaryEnds }
