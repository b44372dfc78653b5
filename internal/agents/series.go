package agents

import (
	"regexp"
	"strings"
)

// opening matches how a text starts: with a tag, with a label and a colon, or else with its first words.
var opening = regexp.MustCompile(`^(?:<[\w-]+|[^\n]{1,80}?:\s|(?:\S+[ \t]*){1,4})`)

var digits = regexp.MustCompile(`\d+`)

// lasting matches the first line of a file of rules, or of a list that names only what is new.
var lasting = regexp.MustCompile(`(?i)^[^\n]{0,160}\w\.mdc?\b|^The following [^\n]{0,30}(?:skills|tools|agent)`)

// SeriesOf names the series of injected texts that open as this one does, numbers apart. "Branch state at 10:42:
// clean" and "Branch state at 10:57: 2 files changed" are of one series. It is "" for a text that is of none.
func SeriesOf(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), reminderStart))
	if lasting.MatchString(text) {
		return ""
	}
	return digits.ReplaceAllString(strings.TrimSpace(opening.FindString(text)), "0")
}
