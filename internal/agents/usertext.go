package agents

import "strings"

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
		_, rest, _ := strings.Cut(text, "</"+name+">")
		text = strings.TrimSpace(rest)
	}
	if text == "" || startsWithAny(text, func(d *dialect) []string { return d.machinePrefixes }) {
		return Machine
	}
	return Person
}

// IsSummary reports whether text is a summary that an agent's own compactor wrote.
func IsSummary(text string) bool {
	return startsWithAny(text, func(d *dialect) []string { return d.summaryPrefixes })
}

func startsWithAny(text string, prefixes func(*dialect) []string) bool {
	_, found := find(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	return found
}
