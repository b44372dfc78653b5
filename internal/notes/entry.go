package notes

import (
	"regexp"
	"strconv"
	"strings"
)

// Rank says which entries go first when the log is short of room: the lowest.
type Rank uint8

// The ranks.
const (
	OnlyRead Rank = iota
	Ordinary
	// MayHaveActed is a call of an unknown tool, and Action one that is known to reach outside.
	MayHaveActed
	Action
)

// rankTags end an entry's line, so that it keeps its rank without being judged again.
var rankTags = [...]string{OnlyRead: " [read]", MayHaveActed: " [may have acted]", Action: " [action]"}

// Openings of the entries that are no call.
const (
	Said   = "you said: "
	Notice = "notice: "
)

// Entry is one line of the log.
type Entry struct {
	Line string
	Rank Rank
	// First and Last are the numbers of its calls. Words have that of the call
	// which they announce, and a notice that of the call before it.
	First, Last int

	// list and folder are the lines that a list of format version 1 or 2 had above the entry.
	list, folder string
}

// NewEntry returns the entry for one call, or for several in a row that read the same.
func NewEntry(first, last int, text string, rank Rank) Entry {
	if rank == Ordinary && rankOf(text) != Ordinary {
		text += "." // or the end of a quotation would be read back as a tag
	}
	return Entry{Line: Reference(first, last) + " " + text + rankTags[rank], Rank: rank, First: first, Last: last}
}

// Reference names a call by its number in the session, as "#14", or a range of calls, as "#14-22".
func Reference(first, last int) string {
	if first == last {
		return "#" + strconv.Itoa(first)
	}
	return "#" + strconv.Itoa(first) + "-" + strconv.Itoa(last)
}

var reference = regexp.MustCompile(`#(\d{1,9})(?:-#?(\d{1,9}))?`)

// ReadReference returns the calls that the first reference in a text names.
func ReadReference(text string) (first, last int, found bool) {
	match := reference.FindStringSubmatch(text)
	if match == nil {
		return 0, 0, false
	}
	return number(match[1]), max(number(match[1]), number(match[2])), true
}

func readEntry(line string) Entry {
	entry := Entry{Line: line, Rank: rankOf(line)}
	entry.First, entry.Last, _ = ReadReference(line)
	return entry
}

func rankOf(line string) Rank {
	for rank, tag := range rankTags {
		if tag != "" && strings.HasSuffix(line, tag) {
			return Rank(rank)
		}
	}
	return Ordinary
}

// place is -1 for what precedes a call, 0 for the call, and 1 for what follows it.
func (e Entry) place() int {
	_, text, _ := strings.Cut(e.Line, " ")
	switch {
	case strings.HasPrefix(text, Said):
		return -1
	case strings.HasPrefix(text, Notice):
		return 1
	}
	return 0
}

// Calls counts the calls that the entry stands for.
func (e Entry) Calls() int {
	if e.place() != 0 {
		return 0
	}
	return e.Last - e.First + 1
}

// Compare orders entries by when they happened. Those of the earlier format versions have no number, and come first.
func (e Entry) Compare(other Entry) int {
	if e.First != other.First {
		return e.First - other.First
	}
	return e.place() - other.place()
}
