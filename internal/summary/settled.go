package summary

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
)

// Each time that a model rewrites a summary, some detail goes. So the sections that tell
// of the past are carried forward by code, and a model only adds to them, while there is room.

// settledHeadings are those sections, the hardest to find again first.
var settledHeadings = []string{"Decisions", "Errors", "Files", "Done"}

// Settled holds the lines of an earlier summary that are carried forward, by heading.
type Settled map[string][]string

// SettledIn takes whole sections of a summary, as far as they fit in so many tokens.
func SettledIn(earlier string, room int) Settled {
	settled := Settled{}
	parts := split(earlier)
	for _, heading := range settledHeadings {
		var lines []string
		for _, p := range parts {
			if p.name == nameOf(heading) {
				lines = append(lines, p.lines...)
			}
		}
		if size := tokens.Estimate(strings.Join(lines, "\n")); len(lines) > 0 && size <= room {
			settled[heading] = lines
			room -= size
		}
	}
	return settled
}

// Headings names the sections that are carried forward.
func (s Settled) Headings() []string { return slices.Sorted(maps.Keys(s)) }

// Tokens is their size.
func (s Settled) Tokens() (total int) {
	for _, lines := range s {
		total += tokens.Estimate(strings.Join(lines, "\n"))
	}
	return total
}

// AddTo puts the settled lines at the start of their sections in a new summary.
func (s Settled) AddTo(summary string) string {
	if len(s) == 0 {
		return summary
	}
	parts := split(summary)
	for _, heading := range s.Headings() {
		at := slices.IndexFunc(parts, func(p part) bool { return p.name == nameOf(heading) })
		if at < 0 {
			at = len(parts)
			parts = append(parts, part{heading: "## " + heading})
		}
		settled := entriesOf(s[heading])
		isRepeated := func(entry string) bool { return slices.Contains(settled, entry) }
		parts[at].lines = slices.Concat(settled, slices.DeleteFunc(entriesOf(parts[at].lines), isRepeated))
	}
	var lines []string
	for _, p := range parts {
		if len(p.lines) > 0 {
			lines = append(append(lines, p.heading), p.lines...)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// entriesOf joins each line to the indented lines below it, which mean nothing without it.
func entriesOf(lines []string) (entries []string) {
	for _, line := range lines {
		if last := len(entries) - 1; last >= 0 && indentOf(line) > indentOf(entries[last]) {
			entries[last] += "\n" + line
		} else {
			entries = append(entries, line)
		}
	}
	return entries
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// part is a section as it was written. Its name is "" if its heading is not one of those asked for.
type part struct {
	name, heading string
	lines         []string
}

// listed matches a bullet or an indented line. One such as "- File: a.go" reads like a heading too.
var listed = regexp.MustCompile(`^(?:[-*+•] |\s+[^#\s])`)

func split(summary string) []part {
	parts := []part{{}}
	for line := range strings.Lines(summary) {
		line = strings.TrimRight(line, " \r\n")
		name, rest, isHeading := notes.ReadHeading(line)
		if isHeading && !listed.MatchString(line) || strings.HasPrefix(line, "## ") {
			parts = append(parts, part{name: name, heading: strings.TrimSuffix(line, rest)})
			line = strings.TrimSpace(rest)
		}
		if bare := strings.Trim(line, " -*."); bare != "" && !strings.EqualFold(bare, "none") {
			last := &parts[len(parts)-1]
			last.lines = append(last.lines, line)
		}
	}
	return parts
}

func nameOf(heading string) string {
	name, _, _ := notes.ReadHeading("## " + heading)
	return name
}
