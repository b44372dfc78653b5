package llm

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// sectionName matches the headings that the instructions ask for, with the small changes that models make.
	// "Error" is not among them, since error messages start with it.
	sectionName = `(?:key |main |relevant )?(goal|constraint|done|current stat(?:e|us)|decision|errors|file|` +
		`next step|pruned skill)s?`
	// decoration is whatever marks a heading: #, bold, a number, a bullet, an emoji or an HTML tag.
	decoration = `(?:[^\pL"'` + "`" + `]|[ivx]+\. |<\w+>)*`
)

var (
	// A heading's first group is its section, and the second is any text on the same line.
	headings = []*regexp.Regexp{
		regexp.MustCompile(`(?i)^` + decoration + sectionName + `(?:</\w+>|[^\pL\pN])*()$`),
		regexp.MustCompile(`(?i)^` + decoration + sectionName + `(?:[*_ ]*[:：—–]|[*_]* - |\*\*|__|</\w+>)(.*)$`),
		// A line that is plainly a heading may say more: "## Errors and fixes".
		regexp.MustCompile(`(?i)^(?:#|\*\*)` + decoration + sectionName + ` [^:：]*[:：]?(.*)$`),
	}
	// nothing is "None" as models write it, at times in the session's language.
	nothing = regexp.MustCompile(`(?i)^[^\pL\pN]*(?:\d+\. )?` +
		`(?:(?:none|nothing)(?: yet| so far| recorded| shown| noted)?|` +
		`n/?a|not applicable|nil|null|empty|unknown|无|無|暂无|没有|なし|特になし|없음|нет|keine?|aucune?|` +
		`ningun[oa]|nada|nenhuma?|nessun[oa])[^\pL\pN]*$`)
)

// section is one of the requested sections, as found in an answer.
type section struct {
	name       string
	hasContent bool
}

// readSections returns the requested sections that a text has, each once, in order.
func readSections(text string) []section {
	var sections []section
	current := -1
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if name, rest, ok := readHeading(line); ok {
			current = slices.IndexFunc(sections, func(s section) bool { return s.name == name })
			if current < 0 {
				current = len(sections)
				sections = append(sections, section{name: name})
			}
			line = rest
		}
		if current >= 0 && isContent(line) {
			sections[current].hasContent = true
		}
	}
	return sections
}

func readHeading(line string) (name, rest string, ok bool) {
	for _, heading := range headings {
		if match := heading.FindStringSubmatch(line); match != nil {
			return strings.ToLower(match[1]), match[2], true
		}
	}
	return "", "", false
}

func isContent(line string) bool {
	isWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	isMarkup := strings.HasPrefix(line, "##") || strings.HasPrefix(line, "```")
	return strings.ContainsFunc(line, isWord) && !isMarkup && !nothing.MatchString(line)
}

// isSummary says whether two of the requested sections have content. Of a prompt with little in it there may be
// less to say, so it is then enough that the answer has the requested form.
func isSummary(text string, littleToSay bool) bool {
	sections := readSections(text)
	filled := 0
	for _, s := range sections {
		if s.hasContent {
			filled++
		}
	}
	if littleToSay {
		return len(sections) >= 2 || filled == 1 && sections[0].name != "errors"
	}
	return filled >= 2
}
