package notes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/scratch"
)

const (
	// listsHeading lacks its closing bracket, so that it also finds the longer heading of the first release.
	listsHeading   = "## Earlier Work (oldest first"
	namesLabel     = " · names: "
	recallLabel    = " · "
	folderPrefix   = "Below, " + InFolder + " stands for "
	unlistedPrefix = "Not listed: "
	unlistedSuffix = " earlier calls."
	lostActions    = " Some may have acted: check before repeating one."
)

// InFolder starts a file or a name in the place of [Lists.Folder].
const InFolder = "…/"

// Section is one of the handoff's lists.
type Section uint8

// The lists, in the order that they are written.
const (
	Changed Section = iota
	Read
	// Commands has the latest outcome of each command, unless that is a failure.
	Commands
	Failed
	NotRun
	Running
	// Actions are known to act and to have succeeded. Receipts are the other calls that may have acted.
	Actions
	Receipts
	// Facts are what small lookups found, Reports what other agents concluded, and Notes what the agent itself did.
	Facts
	Reports
	Notes
	Others
)

var sectionHeadings = []string{
	Changed:  "Files changed:",
	Read:     "Files read:",
	Commands: "Commands, as they last ended:",
	Failed:   "Failed:",
	NotRun:   "Did not run:",
	Running:  "Started, and not seen to end:",
	Actions:  "Actions taken:",
	Receipts: "Calls that may have had an effect:",
	Facts:    "Looked up, as last seen:",
	Reports:  "Other agents reported:",
	Notes:    "You noted at the time:",
	Others:   "Other calls:",
}

// MayHaveActed reports whether repeating a call of this section could do something twice.
func (s Section) MayHaveActed() bool { return s == Actions || s == Receipts || s == Running }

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

// Append appends the entry's line.
func (e Entry) Append(line []byte) []byte {
	if strings.Contains(e.Subject, stubOutcome) || strings.Contains(e.Subject, recallLabel) ||
		strings.Contains(e.Outcome, recallLabel) {
		// A separator inside a field would split the line in the wrong place when it is read back.
		e.Subject = withoutLabels.Replace(e.Subject)
		e.Outcome = withoutLabels.Replace(e.Outcome)
	}
	add := func(label, text string) { line = append(append(line, label...), text...) }
	add("- ", e.Subject)
	if e.Outcome != "" {
		add(stubOutcome, e.Outcome)
	}
	label := namesLabel
	for _, name := range e.Names {
		add(label, name)
		label = ", "
	}
	if e.Recall != "" {
		add(recallLabel, e.Recall)
	}
	return line
}

// Lists is the part of the handoff that code writes about removed calls.
type Lists struct {
	Entries []Entry
	// Folder ends in a slash, and is what [InFolder] stands for. Lists that were read back have whole paths.
	Folder string
	// Unlisted counts the calls that there was no room for.
	Unlisted int
	// LostActions is true when any of those may have acted.
	LostActions bool
}

// String returns the section, or "" if there is nothing to say.
func (l Lists) String() string {
	var text []byte
	defer scratch.Lend(&text)()
	text = l.Append(text)
	return string(text)
}

// Append appends what [Lists.String] returns.
func (l Lists) Append(text []byte) []byte {
	if len(l.Entries) == 0 && l.Unlisted == 0 {
		return text
	}
	text = append(text, listsHeading+")"...)
	if l.Folder != "" {
		text = append(text, "\n"+folderPrefix+l.Folder...)
	}
	for section, heading := range sectionHeadings {
		for _, entry := range l.Entries {
			if entry.Section != Section(section) {
				continue
			}
			if heading != "" {
				text = append(text, '\n')
				text = append(text, heading...)
				heading = "" // written once, before the section's first entry
			}
			text = entry.Append(append(text, '\n'))
		}
	}
	if l.Unlisted > 0 {
		text = append(text, "\n"+unlistedPrefix+strconv.Itoa(l.Unlisted)+unlistedSuffix...)
		if l.LostActions {
			text = append(text, lostActions...)
		}
	}
	return text
}

func readLists(text string) (l Lists) {
	section := Others
	folder := ""
	for line := range strings.SplitSeq(text, "\n") {
		if at := slices.Index(sectionHeadings, line); at >= 0 {
			section = Section(at)
		} else if named, ok := strings.CutPrefix(line, folderPrefix); ok {
			folder = named
		} else if count, ok := strings.CutPrefix(line, unlistedPrefix); ok {
			count, warning, _ := strings.Cut(count, unlistedSuffix)
			l.LostActions = warning != ""
			l.Unlisted, _ = strconv.Atoi(count) // an unreadable count is 0
		} else if line, ok := strings.CutPrefix(line, "- "); ok {
			l.Entries = append(l.Entries, readEntry(section, line).under(folder))
		}
	}
	return l
}

// under writes out the paths that were shortened.
func (e Entry) under(folder string) Entry {
	expand := func(path string) string {
		if rest, ok := strings.CutPrefix(path, InFolder); ok && folder != "" {
			return folder + rest
		}
		return path
	}
	e.Subject = expand(e.Subject)
	for i, name := range e.Names {
		e.Names[i] = expand(name)
	}
	return e
}

func readEntry(section Section, line string) Entry {
	e := Entry{Section: section}
	if rest, recall, ok := strings.Cut(line, recallLabel+recallPrefix); ok {
		line = rest
		e.Recall = recallPrefix + recall
	}
	if rest, names, ok := strings.Cut(line, namesLabel); ok {
		line = rest
		e.Names = strings.Split(names, ", ")
	}
	e.Subject, e.Outcome, _ = strings.Cut(line, stubOutcome)
	return e
}
