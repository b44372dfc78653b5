package notes

import (
	"regexp"
	"strings"
)

const (
	// sectionName matches the headings that a summary is asked to have, with the small changes that models make.
	// "Error" is not among them, since error messages start with it.
	sectionName = `(?:(?:key|main|relevant)[ _-]?)?(goal|constraint|done|current[ _-]?stat(?:e|us)|decision|errors|` +
		`file|next[ _-]?step|pruned[ _-]?skill)s?`
	// decoration is whatever marks a heading: #, bold, a number, a bullet, an emoji or an HTML tag.
	decoration = `(?:[^\pL"'` + "`" + `]|[ivx]+\. |<\w+>)*`
)

var (
	// A heading's first group is its section, and the second is any text on the same line.
	headings = []*regexp.Regexp{
		regexp.MustCompile(`(?i)^<` + sectionName + `>(.*)$`),
		regexp.MustCompile(`(?i)^` + decoration + sectionName + `(?:</\w+>|[^\pL\pN])*()$`),
		regexp.MustCompile(`(?i)^` + decoration + sectionName + `(?:[*_ ]*[:：—–]|[*_]* - |\*\*|__|</\w+>)(.*)$`),
		// A line that is plainly a heading may say more: "## Errors and fixes".
		regexp.MustCompile(`(?i)^(?:#|\*\*)` + decoration + sectionName + ` [^:：]*[:：]?(.*)$`),
	}
	withoutSeparators = strings.NewReplacer(" ", "", "_", "", "-", "")
)

// ReadHeading returns the section of a summary that a line opens, in any style, and the text after the heading.
func ReadHeading(line string) (name, rest string, ok bool) {
	line = strings.TrimSpace(line)
	for _, heading := range headings {
		if match := heading.FindStringSubmatch(line); match != nil {
			return withoutSeparators.Replace(strings.ToLower(match[1])), match[2], true
		}
	}
	return "", "", false
}
