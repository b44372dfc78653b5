package agents

import (
	"regexp"
	"strings"
)

// opening matches how a text starts: with a tag, with a label and a colon, or else with its first words.
var opening = regexp.MustCompile(`^(?:<[\w-]+|[^\n]{1,80}?:\s|(?:\S+[ \t]*){1,4})`)

var digits = regexp.MustCompile(`\d+`)

// SeriesOf names the series of injected texts that open as this one does, numbers apart.
// "Branch state at 10:42: clean" and "Branch state at 10:57: 2 files changed" are of one series.
func SeriesOf(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), reminderStart))
	return digits.ReplaceAllString(strings.TrimSpace(opening.FindString(text)), "0")
}
