package toolcall

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// failureSeparator stands between the lines of a failure.
const failureSeparator = " ⏎ "

// errorWords mark a line that names an error. Some lack their first letter, to match it in either case.
var errorWords = newPhraseSet(
	"rror", "RROR", "FAIL", "ailed", "panic:", "atal", "xception", "xpected", "denied", "refused", "ot found",
	"o such ", "annot ", "rejected", "o space left",
)

// causeOf returns the lines of a failure's output that say why: the first two that
// name an error and the last two, or else its first line and its last.
func causeOf(body []byte) string {
	const most, endBytes, maxLineBytes = 4, 16 << 10, 160
	if len(body) > 2*endBytes {
		_, end := firstLine(body[len(body)-endBytes:])
		body = slices.Concat(body[:endBytes], []byte("\n"), end)
	}
	var lines [][]byte
	var first []byte
	explains := false
	for line := range bytes.Lines(body) {
		line = bytes.TrimSpace(withoutColours(line))
		if !isContent(line) || startsWithAny(line, "ok ", "--- PASS", "=== ", "PASS", "✓", "✔") {
			continue
		}
		if first == nil {
			first = line
		}
		if string(line) == "FAIL" || hasPrefix(line, "FAIL\t") {
			continue // a total, which names no cause
		}
		telling := explains || namesError(line)
		// These lines only announce the cause, which is on the next.
		explains = hasPrefix(line, "--- FAIL") || telling && hasSuffix(line, ":") && !hasPrefix(line, "Traceback")
		if !telling || slices.ContainsFunc(lines, func(seen []byte) bool { return bytes.Equal(seen, line) }) {
			continue
		}
		if len(lines) == most {
			lines = slices.Delete(lines, 2, 3)
		}
		lines = append(lines, line)
	}
	if lines == nil && first != nil {
		ends := slices.Compact([]string{Excerpt(first, maxLineBytes), lastWords(body)})
		if _, rest := firstLine(body); len(rest) == 0 {
			ends = ends[:1]
		}
		return strings.Join(ends, failureSeparator)
	}
	excerpts := make([]string, len(lines))
	for i, line := range lines {
		excerpts[i] = Excerpt(fromNearError(line, maxLineBytes), maxLineBytes)
	}
	return strings.Join(excerpts, failureSeparator)
}

func namesError(line []byte) bool {
	if startsWithAny(line, "raise ", "except ", "throw ", "File \"", "at ", "if ", "return ", "def ", "from ") {
		return false // a line of a stack trace
	}
	return hasErrorWord(line) || isDiagnostic(line) || startsWithAny(line, "E  ", "E: ")
}

func hasErrorWord(line []byte) bool {
	for from := 0; ; {
		at := errorWords.index(line[from:])
		if at < 0 {
			return false
		}
		start := from + at
		end := start
		for start > from && isAlphanumeric(line[start-1]) {
			start--
		}
		for end < len(line) && isAlphanumeric(line[end]) {
			end++
		}
		if isErrorWord(line[:start], line[start:end], line[end:]) {
			return true
		}
		from = end
	}
}

// isErrorWord tells a word that reports an error from "mirror", and from a part of a package's or a file's name.
func isErrorWord(before, word, after []byte) bool {
	if bytes.ContainsFunc(word[1:], unicode.IsUpper) {
		return true // such as KeyError and FAILED
	}
	continuesName := len(before) > 1 && isJoiner(before[len(before)-1]) && isAlphanumeric(before[len(before)-2])
	startsName := len(after) > 1 && isJoiner(after[0]) && isAlphanumeric(after[1])
	if startsName || continuesName && !hasPrefix(after, ":") {
		return false
	}
	switch strings.ToLower(string(word)) {
	case "error", "errors", "errored", "failed", "panic", "fatal", "exception", "exceptions", "expected",
		"unexpected", "unexpectedly", "denied", "refused", "not", "no", "cannot", "rejected":
		return true
	}
	return false
}

func isJoiner(c byte) bool { return c == '-' || c == '_' || c == '/' || c == '.' }

// fromNearError drops the start of a long line whose error would otherwise be cut off.
func fromNearError(line []byte, limit int) string {
	if len(line) <= limit || errorWords.index(line[:limit]) >= 0 {
		return string(line)
	}
	const mostBytes = 4000
	masked := Excerpt(line, mostBytes)
	if at := errorWords.index([]byte(masked)); at > limit/2 {
		return "…" + masked[at-limit/2:]
	}
	return masked
}
