package toolcall

import (
	"bytes"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
)

// printed returns what a tool printed, from inside the JSON that some agents wrap it in.
func printed(text []byte) []byte {
	object := rawjson.Trim(text)
	var inner []byte
	for name, value := range object.Members() {
		switch string(name) {
		case "error", "message", "output", "stdout", "stderr", "content":
			if value.IsString() {
				inner = append(value.AppendText(inner), '\n')
			}
		}
	}
	if inner == nil {
		return text
	}
	return inner
}

// framing starts the lines that agents put around a command's output.
var framing = phrases(agents.FramingPrefixes()...)

func isContent(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 2 &&
		!slices.ContainsFunc(framing, func(start []byte) bool { return bytes.HasPrefix(line, start) })
}

func lastLine(text []byte) string {
	for text = printed(text); len(text) > 0; {
		start := bytes.LastIndexByte(text, '\n')
		if line := text[start+1:]; isContent(line) {
			return notes.ExcerptBytes(line, 100)
		}
		text = text[:max(0, start)]
	}
	return ""
}

// failureSeparator stands between the lines of a failure.
const failureSeparator = " ⏎ "

// errorWords mark a line that names an error. Some lack their first letter, to match it in either case.
var errorWords = phrases("rror", "RROR", "FAIL", "panic:", "fatal", "xception", "xpected")

// failureLines returns a failure's first line, the first line that names an error, and the last two that do.
func failureLines(text []byte) string {
	const most = 4
	var lines [][]byte
	for line := range bytes.Lines(printed(text)) {
		relevant := len(lines) == 0 ||
			slices.ContainsFunc(errorWords, func(word []byte) bool { return bytes.Contains(line, word) })
		if !relevant || !isContent(line) ||
			slices.ContainsFunc(lines, func(seen []byte) bool { return bytes.Equal(seen, line) }) {
			continue
		}
		if len(lines) == most {
			lines = slices.Delete(lines, 2, 3)
		}
		lines = append(lines, line)
	}
	excerpts := make([]string, len(lines))
	for i, line := range lines {
		excerpts[i] = notes.ExcerptBytes(line, 160)
	}
	if len(lines) == 0 {
		return "no output"
	}
	return strings.Join(excerpts, failureSeparator)
}
