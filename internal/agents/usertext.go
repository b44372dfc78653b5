package agents

import (
	"bytes"
	"strings"
)

// Author is who wrote a text in a user row.
type Author uint8

// The authors.
const (
	Person Author = iota
	// Machine text is an agent's own notice or output, and can be pruned like a tool's.
	Machine
	// Instructions are standing rules that an agent injects. They are no request, and are kept.
	Instructions
)

// AuthorOf tells who wrote a text in a user row. A person wrote it if anything
// stands outside the agents' own tags.
func AuthorOf(text string) Author {
	text = strings.TrimSpace(text)
	if startsWithAny(text, func(d *dialect) []string { return d.instructionPrefixes }) {
		return Instructions
	}
	for strings.HasPrefix(text, "<") {
		name := text[1:max(1, strings.IndexAny(text, "> \n"))]
		if _, known := find(func(d *dialect) []string { return d.machineTags }, func(tag string) bool { return tag == name }); !known {
			return Person
		}
		_, rest, closed := strings.Cut(text, "</"+name+">")
		if !closed {
			return Person
		}
		text = strings.TrimSpace(rest)
	}
	if text == "" || startsWithAny(text, func(d *dialect) []string { return d.machinePrefixes }) {
		return Machine
	}
	return Person
}

// QuotesUser reports whether a result passes on the user's words, as a rejected call's does.
func QuotesUser(result []byte) bool {
	start := result[:min(len(result), 400)]
	_, found := find(func(d *dialect) []string { return d.userPhrases }, func(phrase string) bool { return bytes.Contains(start, []byte(phrase)) })
	return found
}

// IsSummary reports whether text is a summary that an agent's own compactor wrote.
func IsSummary(text string) bool {
	return startsWithAny(text, func(d *dialect) []string { return d.summaryPrefixes })
}

func startsWithAny(text string, prefixes func(*dialect) []string) bool {
	_, found := find(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	return found
}
