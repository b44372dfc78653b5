package notes

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/compactd/compactd/internal/events"
)

// maxReloads bounds the notice. Every skill has a marker, listed or not.
const maxReloads = 20

const (
	itemPrefix    = "- ["
	agePrefix     = "This list was last updated "
	ageFormat     = agePrefix + "%d %s before the latest user request. Where they differ, the request wins."
	doubtLine     = "A later script may have changed this list."
	reloadClosing = "After reloading, check that each task is still justified before you act on it."
)

var (
	itemPattern = regexp.MustCompile(`(?s)^- \[.\] (?:(\S+?)\. )?(.*) \(([^()\n]*)\)\s*$`)
	itemEnd     = regexp.MustCompile(`\(\w+\)\s*$`)
)

// Snapshot is the block that carries open todos across a compaction.
type Snapshot struct {
	Todos []events.Todo
	// Age is how many messages before the latest request the list was last updated; 0 if it is newer.
	Age int
	// InDoubt is true when a later script has an update that may or may not have changed the list.
	InDoubt bool
	// Reloads are the calls that load the missing skills, in the order first seen.
	Reloads []string
}

// String returns the block, or "" when nothing is open.
func (s Snapshot) String() string {
	if len(s.Todos) == 0 {
		return ""
	}
	lines := []string{SnapshotStart}
	for _, todo := range s.Todos {
		lines = append(lines, item(todo))
	}
	if s.Age > 0 {
		lines = append(lines, fmt.Sprintf(ageFormat, s.Age, english.PluralWord(s.Age, "message", "")))
	}
	if s.InDoubt {
		lines = append(lines, doubtLine)
	}
	if len(s.Reloads) > 0 {
		lines = append(lines, ReloadHeading)
		for _, reload := range s.Reloads[max(0, len(s.Reloads)-maxReloads):] {
			lines = append(lines, "- "+reload)
		}
		lines = append(lines, reloadClosing)
	}
	return strings.Join(append(lines, SnapshotEnd), "\n")
}

func item(todo events.Todo) string {
	box := " "
	if strings.EqualFold(todo.Status, "in_progress") {
		box = ">"
	}
	// The id and the status must each be one word, or the line would not read back.
	word := func(text string) string {
		isSeparator := func(r rune) bool { return strings.ContainsRune(" ()", r) }
		return strings.Join(strings.FieldsFunc(Excerpt(text, 200), isSeparator), "_")
	}
	content := todo.Content
	if first, rest, multiline := strings.Cut(content, "\n"); multiline {
		content = first + "\n" + IndentFrames(rest, itemPrefix, agePrefix, doubtLine)
	}
	return itemPrefix + box + "] " + word(string(todo.ID)) + ". " + content + " (" + word(todo.Status) + ")"
}

// Found is a snapshot and where it stands.
type Found struct {
	Snapshot
	Span
}

// FindSnapshots returns the snapshots in a text, in order. The reload notice is
// not read back: markers alone say which skills are missing.
func FindSnapshots(text string) []Found {
	var found []Found
	fences, counted := 0, 0
	for from := indexLine(text, SnapshotStart, 0); from >= 0; {
		next := indexLine(text, SnapshotStart, from+1)
		limit := len(text)
		if next >= 0 {
			limit = next
		}
		fences += strings.Count(text[counted:from], "```")
		counted = from
		snapshot, length := readSnapshot(text[from:limit])
		// Inside a code fence, or in the middle of a paragraph, a person is quoting one.
		after := text[from+length : limit]
		inFence := fences%2 == 1 && strings.Contains(after, "```")
		inParagraph := from > 0 && !strings.HasSuffix(text[:from], "\n\n") && strings.TrimSpace(after) != ""
		if len(snapshot.Todos) > 0 && !inFence && !inParagraph {
			span := Span{from, from + length}.withSeparator(text)
			if len(found) > 0 {
				span.From = max(span.From, found[len(found)-1].To)
			}
			found = append(found, Found{snapshot, span})
			counted = from + length
		}
		from = next
	}
	return found
}

// readSnapshot reads the snapshot that text starts with, and returns its length.
func readSnapshot(text string) (s Snapshot, length int) {
	if end := indexLine(text, SnapshotEnd, 0); end >= 0 {
		length = end + len(SnapshotEnd)
		text = text[:end]
	} else {
		length = unclosedLength(text)
		text = text[:length]
	}
	if notice := indexLine(text, ReloadHeading, 0); notice >= 0 {
		text = text[:notice]
	}
	if at := indexLine(text, doubtLine, 0); at >= 0 {
		s.InDoubt = true
		text = text[:at]
	}
	if at := indexLine(text, agePrefix, 0); at >= 0 {
		age, _, _ := strings.Cut(text[at+len(agePrefix):], " ")
		s.Age = number(age)
		text = text[:at]
	}
	for _, rest := range strings.Split(text, "\n"+itemPrefix)[1:] {
		if match := itemPattern.FindStringSubmatch(itemPrefix + rest); match != nil {
			s.Todos = append(s.Todos, events.Todo{ID: events.TodoID(match[1]), Content: match[2], Status: match[3]})
		}
	}
	return s, length
}

// unclosedLength measures a snapshot in Hermes's form, which has no closing
// line: its items, and then a notice that runs to the next blank line.
func unclosedLength(text string) int {
	length, at := 0, 0
	inItem, inNotice := false, false
	for line := range strings.Lines(text) {
		content := strings.TrimRight(line, "\r\n")
		inItem = inItem || strings.HasPrefix(line, itemPrefix)
		inNotice = inNotice || strings.HasPrefix(line, ReloadHeading)
		switch {
		case content == "" && inNotice:
			return length
		case at == 0, inNotice:
			length = at + len(content)
		case inItem && itemEnd.MatchString(content):
			length = at + len(content)
			inItem = false
		case !inItem && content != "":
			return length
		}
		at += len(line)
	}
	return length
}
