package notes

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
)

const (
	// logPrefix also finds the headings of format versions 1 and 2.
	logPrefix   = "## Earlier Work ("
	logHeading  = logPrefix + "calls already made, oldest first; later work may have changed things)"
	filesPrefix = "Files you wrote: "
	// earlierFiles stands first among the files if there was no room for all.
	earlierFiles   = "…"
	unlistedPrefix = "Not listed: "
	// checkFirst also ends the warning of format version 1.
	checkFirst  = "check before repeating one."
	lostActions = " Some may have acted: " + checkFirst
)

// Log is the part of the handoff that says which calls have left, in order and in the past tense.
type Log struct {
	// Files are those that the calls wrote, the newest last. HasMoreFiles is true if older ones were left out.
	Files        []string
	HasMoreFiles bool
	Entries      []Entry
	Unlisted     Unlisted
	// Numbering gives their numbers to the calls that are still in the transcript.
	Numbering Numbering
}

// Unlisted counts the calls that there was no room for.
type Unlisted struct {
	Reads, Others int
	MayHaveActed  bool
}

// Add counts an entry that is left out.
func (u *Unlisted) Add(e Entry) {
	if e.Rank == OnlyRead {
		u.Reads += e.Calls()
	} else {
		u.Others += e.Calls()
	}
	u.MayHaveActed = u.MayHaveActed || e.Rank >= MayHaveActed
}

func (u Unlisted) String() string {
	var counts []string
	if u.Reads > 0 {
		counts = append(counts, english.Plural(u.Reads, "call", "")+" that only read")
	}
	if u.Others > 0 {
		counts = append(counts, english.Plural(u.Others, "earlier call", ""))
	}
	if counts == nil {
		return ""
	}
	text := unlistedPrefix + strings.Join(counts, ", and ") + "."
	if u.MayHaveActed {
		text += lostActions
	}
	return text
}

var unlistedCounts = regexp.MustCompile(`^(?:([\d,]+) calls? that only read(?:, and )?)?(?:([\d,]+) earlier)?`)

func readUnlisted(text string) Unlisted {
	match := unlistedCounts.FindStringSubmatch(text)
	mayHaveActed := strings.HasSuffix(text, checkFirst)
	return Unlisted{Reads: number(match[1]), Others: number(match[2]), MayHaveActed: mayHaveActed}
}

// number is 0 for a text that is no number.
func number(text string) int {
	n, _ := strconv.Atoi(strings.ReplaceAll(text, ",", ""))
	return max(0, n)
}

// String returns the section, or "" if no call has left.
func (l Log) String() string {
	var lines []string
	if files := l.Files; len(files) > 0 {
		if l.HasMoreFiles {
			files = slices.Concat([]string{earlierFiles}, files)
		}
		lines = append(lines, filesPrefix+strings.Join(files, ", "))
	}
	var last Entry
	for _, entry := range l.Entries {
		if entry.folder != last.folder {
			lines = append(lines, entry.folder)
		}
		if entry.list != last.list {
			lines = append(lines, entry.list)
		}
		lines = append(lines, entry.Line)
		last = entry
	}
	return section(logHeading, withoutEmpty(append(lines, l.Unlisted.String(), l.Numbering.String())))
}

// readLog keeps each line as it is.
func readLog(section string) (l Log) {
	var lists listReader
	_, body, _ := strings.Cut(section, "\n")
	for line := range strings.FieldsFuncSeq(body, func(r rune) bool { return r == '\n' }) {
		if files, found := strings.CutPrefix(line, filesPrefix); found {
			files, l.HasMoreFiles = strings.CutPrefix(files, earlierFiles+", ")
			l.Files = strings.Split(files, ", ")
		} else if counts, found := strings.CutPrefix(line, unlistedPrefix); found {
			l.Unlisted = readUnlisted(counts)
		} else if numbers, found := strings.CutPrefix(line, numberingPrefix); found {
			l.Numbering = readNumbering(numbers)
		} else if strings.HasPrefix(line, "#") {
			l.Entries = append(l.Entries, readEntry(line))
		} else if entry, isEntry := lists.read(line); isEntry {
			l.Entries = append(l.Entries, entry)
		}
	}
	return l
}

// merge adds a later handoff's log.
func (l *Log) merge(later Log) {
	l.Files = append(l.Files, later.Files...)
	l.HasMoreFiles = l.HasMoreFiles || later.HasMoreFiles
	l.Entries = append(l.Entries, later.Entries...)
	l.Unlisted.Reads += later.Unlisted.Reads
	l.Unlisted.Others += later.Unlisted.Others
	l.Unlisted.MayHaveActed = l.Unlisted.MayHaveActed || later.Unlisted.MayHaveActed
	if later.Numbering != nil {
		l.Numbering = later.Numbering
	}
}
