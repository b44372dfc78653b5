// Package notes writes the text that compactd adds to a transcript, and reads
// it back: skill markers, stubs, the handoff, the todo snapshot and the rule.
package notes

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/compactd/compactd/internal/agents"
)

// Strings that agents match on. They are protocol: keep them exact.
const (
	MarkerPrefix  = "[SKILL_PRUNED:"
	RuleHeading   = "## Skill Safety Rule"
	HandoffStart  = "[CONTEXT SUMMARY]:"
	HandoffEnd    = "[END OF CONTEXT SUMMARY]"
	SkillsHeading = "## Pruned Skills"
	SnapshotStart = "[Your active task list was preserved across context compression]"
	ReloadHeading = "[Skills pruned during compression — reload before acting on these tasks]"
	SnapshotEnd   = "[End of preserved task list]"
)

// framePrefixes start the frames: the lines that open, close or divide a block. Quoted text must not pass for one.
var framePrefixes = append([]string{
	HandoffStart, HandoffEnd, SkillsHeading, RuleHeading, SnapshotStart, ReloadHeading, SnapshotEnd,
	messagesHeading, version1Heading, instructionsHeading, omittedPrefix,
	"<earlier_message", "</earlier_message>", "<standing_instruction", "</standing_instruction>",
	"<you_replied>", "</you_replied>", "<you_reported>", "</you_reported>", "<approved_plan>", "</approved_plan>",
	logPrefix, archiveHeading,
}, agents.SummaryEnds()...)

// markerEscaper turns the bracket that opens a marker or a frame into a parenthesis, so that nothing matches it.
var markerEscaper = strings.NewReplacer(
	MarkerPrefix, "("+MarkerPrefix[1:], HandoffStart, "("+HandoffStart[1:], HandoffEnd, "("+HandoffEnd[1:],
	SnapshotStart, "("+SnapshotStart[1:], SnapshotEnd, "("+SnapshotEnd[1:],
)

func escapeMarkers(text string) string {
	if !strings.Contains(text, "[") { // replacing copies the text even without a match
		return text
	}
	return markerEscaper.Replace(text)
}

// IndentFrames keeps quoted text from ending the block around it, by putting a
// space before each line that starts like a frame. Doing it again changes nothing.
func IndentFrames(text string, more ...string) string {
	var safe strings.Builder
	copied, at := 0, 0
	for line := range strings.Lines(text) {
		if opensFrame[line[0]] && hasAnyPrefix(line, framePrefixes) || hasAnyPrefix(line, more) {
			safe.WriteString(text[copied:at])
			safe.WriteByte(' ')
			copied = at
		}
		at += len(line)
	}
	if safe.Len() == 0 {
		return text
	}
	safe.WriteString(text[copied:])
	return safe.String()
}

// opensFrame has the first byte of each frame, which rules out nearly every line at once.
var opensFrame = func() (table [256]bool) {
	for _, prefix := range framePrefixes {
		table[prefix[0]] = true
	}
	return table
}()

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// Excerpt returns the start of untrusted text as one line of about limit bytes,
// in which nothing reads as a marker or a frame.
func Excerpt(text string, limit int) string {
	head := text[:min(len(text), 4*limit)]
	line := singleSpaced(head, limit)
	if len(line) > limit || len(head) < len(text) {
		line = line[:min(len(line), limit)]
		if space := strings.LastIndexByte(line, ' '); space > limit*2/3 {
			line = line[:space]
		}
		line += "…"
	}
	return escapeMarkers(strings.ToValidUTF8(line, ""))
}

// JoinNotes joins two remarks, either of which may be empty.
func JoinNotes(first, second string) string { return strings.Trim(first+", "+second, ", ") }

// singleSpaced returns the words of a text one space apart, and stops once they are longer than the limit.
func singleSpaced(text string, limit int) string {
	var buffer [256]byte
	line := buffer[:0]
	for word := range strings.FieldsSeq(text) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		line = append(line, word...)
		if len(line) > limit {
			break
		}
	}
	if string(line) == text {
		return text
	}
	return string(line)
}

// Count writes a number with thousands separators.
func Count(n int) string { return humanize.Comma(int64(n)) }

// indexLine finds the first line at or after from that starts with prefix.
func indexLine(text, prefix string, from int) int {
	for {
		at := strings.Index(text[from:], prefix)
		if at < 0 {
			return -1
		}
		from += at
		if from == 0 || text[from-1] == '\n' {
			return from
		}
		from += len(prefix)
	}
}

// Span is a range of bytes in a text.
type Span struct{ From, To int }

// withSeparator widens a block's span over the blank line that joined it to other text.
func (s Span) withSeparator(text string) Span {
	switch {
	case strings.HasSuffix(text[:s.From], "\n\n"):
		s.From -= 2
	case strings.HasPrefix(text[s.To:], "\n\n"):
		s.To += 2
	}
	return s
}
