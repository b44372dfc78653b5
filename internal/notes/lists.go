package notes

import (
	"slices"
	"strconv"
	"strings"
)

const (
	listsHeading   = "## Earlier Work (oldest first; every call here has already run)"
	namesLabel     = " · names: "
	recallLabel    = " · "
	unlistedPrefix = "Not listed: "
	unlistedSuffix = " earlier calls."
	lostActions    = " Some were actions: check before repeating one."
)

// Section is one of the handoff's lists.
type Section uint8

// The lists, in the order that they are written.
const (
	Changed Section = iota
	Read
	Failed
	Actions
	Others
)

var sectionHeadings = []string{"Files changed:", "Files read:", "Failed:", "Actions taken:", "Other calls:"}

// Entry is a file or a call whose content has left the transcript.
type Entry struct {
	Section Section
	// Subject is a path, or says which tool ran on what. Outcome is how a call ended.
	Subject, Outcome string
	// Names are the key paths, symbols and ids in what was removed.
	Names []string
	// Recall says how to get the content back, if it was archived.
	Recall string
}

var withoutLabels = strings.NewReplacer(stubOutcome, " -> ", recallLabel, " - ")

func (e Entry) String() string {
	line := "- " + e.Subject
	if strings.Contains(e.Subject, stubOutcome) || strings.Contains(e.Subject+e.Outcome, recallLabel) {
		line, e.Outcome = "- "+withoutLabels.Replace(e.Subject), withoutLabels.Replace(e.Outcome)
	}
	if e.Outcome != "" {
		line += stubOutcome + e.Outcome
	}
	if len(e.Names) > 0 {
		line += namesLabel + strings.Join(e.Names, ", ")
	}
	if e.Recall != "" {
		line += recallLabel + e.Recall
	}
	return line
}

// Lists is the part of the handoff that code writes about removed calls.
type Lists struct {
	Entries []Entry
	// Unlisted counts the calls that there was no room for.
	Unlisted int
	// LostActions is true when any of those was an action.
	LostActions bool
}

// String returns the section, or "" if there is nothing to say.
func (l Lists) String() string {
	if len(l.Entries) == 0 && l.Unlisted == 0 {
		return ""
	}
	lines := []string{listsHeading}
	for section, heading := range sectionHeadings {
		start := len(lines)
		for _, entry := range l.Entries {
			if entry.Section == Section(section) {
				lines = append(lines, entry.String())
			}
		}
		if len(lines) > start {
			lines = slices.Insert(lines, start, heading)
		}
	}
	if l.Unlisted > 0 {
		lines = append(lines, unlistedPrefix+strconv.Itoa(l.Unlisted)+unlistedSuffix)
		if l.LostActions {
			lines[len(lines)-1] += lostActions
		}
	}
	return strings.Join(lines, "\n")
}

func readLists(text string) (l Lists) {
	section := Others
	for line := range strings.SplitSeq(text, "\n") {
		if at := slices.Index(sectionHeadings, line); at >= 0 {
			section = Section(at)
		} else if count, ok := strings.CutPrefix(line, unlistedPrefix); ok {
			count, l.LostActions = strings.CutSuffix(count, lostActions)
			l.Unlisted, _ = strconv.Atoi(strings.TrimSuffix(count, unlistedSuffix)) // a spoilt count is none
		} else if line, ok := strings.CutPrefix(line, "- "); ok {
			l.Entries = append(l.Entries, readEntry(section, line))
		}
	}
	return l
}

func readEntry(section Section, line string) Entry {
	e := Entry{Section: section}
	if rest, recall, ok := strings.Cut(line, recallLabel+recallPrefix); ok {
		line, e.Recall = rest, recallPrefix+recall
	}
	if rest, names, ok := strings.Cut(line, namesLabel); ok {
		line, e.Names = rest, strings.Split(names, ", ")
	}
	e.Subject, e.Outcome, _ = strings.Cut(line, stubOutcome)
	return e
}
