package notes

import (
	"regexp"

	"github.com/compactd/compactd/internal/agents"
)

const (
	archiveHeading = "## Archive"
	recallPrefix   = "recall "
)

var (
	pointPattern = regexp.MustCompile(`Restore point: (\d{18})\b`)
	// CitationPattern finds the archive id in each reference.
	CitationPattern = regexp.MustCompile(recallPrefix + `(\d{18}):`)
)

// Recall says how to get an archived piece back.
func Recall(ref string) string { return recallPrefix + ref }

// Archived is the handoff's section on how to get removed text back from the archive.
type Archived struct {
	// All refers to every message as it was before this compaction.
	All string
	// Point names the record from which they can be restored.
	Point string
}

func (a Archived) String() string {
	if a.Point == "" {
		return ""
	}
	return archiveHeading +
		"\nTo read removed text, pass the reference after the word recall to the tool " + agents.RecallTool +
		". For all earlier messages, or a range of them: " + Recall(a.All) +
		"\nTo search them, pass that reference with a query: a few words, or the number of a call, such as #14." +
		"\nRestore point: " + a.Point
}

func readArchived(section string) (a Archived) {
	if match := pointPattern.FindStringSubmatch(section); match != nil {
		a.Point = match[1]
	}
	return a
}
