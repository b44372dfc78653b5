package llm

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/compactd/compactd/internal/notes"
)

const apology = `(?:sorry|unfortunately|i(?:['’]| a)m (?:sorry|afraid)|i apologi[sz]e)`

var (
	// declines is a line in which the model turns the task down. "I cannot log in" may be the user's words.
	declines = regexp.MustCompile(`(?i)^[^\pL]*(?:as an ai\b|` + apology + `[^\pL]*$|` +
		`(?:` + apology + `[^\pL]*(?:but )?)?i(?: can(?:['’]|no)t| can not| won['’]t| will not| must decline| refuse|` +
		`(?:['’]| a)m (?:unable|not able))(?: to)?(?:[^\pL]*$| (?:help|assist|comply|provide|summari[sz]e|fulfil+|` +
		`(?:do|continue with|proceed with) (?:that|this))\b))`)
	tag      = regexp.MustCompile(`^<[\w-]+>$|</[\w-]+>`)
	listMark = regexp.MustCompile(`^(?:[-*•]|\d+[.)])\s+`)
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
	hasRefusal bool
}

// readSections returns the requested sections that a text has, each once, in order.
func readSections(text string) []section {
	var sections []section
	current := -1
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if name, rest, ok := notes.ReadHeading(line); ok {
			current = slices.IndexFunc(sections, func(s section) bool { return s.name == name })
			if current < 0 {
				current = len(sections)
				sections = append(sections, section{name: name})
			}
			line = rest
		}
		line = tag.ReplaceAllString(line, "")
		switch {
		case current < 0:
		case declines.MatchString(line):
			sections[current].hasRefusal = true
		case isContent(line):
			sections[current].hasContent = true
		}
	}
	return sections
}

func isContent(line string) bool {
	isWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }
	isMarkup := strings.HasPrefix(line, "##") || strings.HasPrefix(line, "```")
	return strings.ContainsFunc(line, isWord) && !isMarkup && !nothing.MatchString(line) && !echoesInstructions(line)
}

// echoesInstructions says whether a line is copied from what the model was told. A few words may match by chance.
func echoesInstructions(line string) bool {
	const fewestWords = 5
	told := instructions + aboutTheTail
	line = strings.TrimFunc(line, func(r rune) bool { return !unicode.IsLetter(r) })
	return len(strings.Fields(line)) >= fewestWords && strings.Contains(told, line)
}

// loops says whether a text is mostly the same few lines over and over, as a weak model's often is.
func loops(text string) bool {
	// More than there are sections, since each may say in the same words that it has nothing.
	const fewestLines = 12
	lines := 0
	distinct := map[string]bool{}
	for line := range strings.Lines(text) {
		line = listMark.ReplaceAllString(strings.TrimSpace(line), "")
		if _, _, isHeading := notes.ReadHeading(line); isContent(line) && !isHeading {
			lines++
			distinct[line] = true
		}
	}
	return lines >= fewestLines && len(distinct) <= lines/4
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
	refuses := slices.ContainsFunc(sections, func(s section) bool { return s.hasRefusal })
	if littleToSay && !refuses {
		return len(sections) >= 2 || filled == 1 && sections[0].name != "errors"
	}
	return filled >= 2
}
