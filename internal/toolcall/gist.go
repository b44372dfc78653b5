package toolcall

import (
	"bytes"
	"strconv"
	"strings"
)

// gistOf returns the line that sums up a program's output: a tally, or else a verdict. A short output speaks
// for itself. Of any other it gives the length, since its last line would pass for a result.
func gistOf(body []byte) string {
	const maxBytes, shortLines, maxQuotedBytes = 100, 3, 240
	if tally := runnerTally(body); tally.isComplete() {
		return tally.String()
	}
	if first, _ := firstLine(body); isCommitLine(first) {
		return Excerpt(first, maxBytes)
	}
	lines := bytes.Count(body, []byte("\n")) + 1
	if lines <= shortLines {
		return lastWords(body)
	}
	if at, line := summingLine(body); line != nil {
		return lineExcerpt(body, at, line, maxBytes)
	}
	if len(body) <= maxQuotedBytes {
		return quoteLines(body)
	}
	return counted(lines, "line", "lines")
}

// summingLine returns the last tally near the end of an output, or else the last verdict, with its offset.
func summingLine(body []byte) (at int, found []byte) {
	const linesRead = 8
	var buffer lineBuffer
	for read := 0; read < linesRead && len(body) > 0; {
		rest, line := lastLine(body)
		body = rest[:max(0, len(rest)-1)]
		lower := buffer.lower(line)
		if !isContent(lower) {
			continue
		}
		read++
		if isTally(lower) {
			return len(rest), bytes.TrimSpace(withoutColours(line))
		}
		if found == nil && givesVerdict(lower) {
			at = len(rest)
			found = bytes.TrimSpace(withoutColours(line))
		}
	}
	return at, found
}

var countedWords = newPhraseSet(
	" passed", " passing", " failed", " failing", " error", " warning", " problem", " issue", " file changed",
	" files changed", " examples,",
)

func isTally(lower []byte) bool {
	at := countedWords.index(lower)
	return at > 0 && isDigit(lower[at-1]) && startsCount(bytes.TrimRight(lower[:at], "0123456789"))
}

// givesVerdict reports whether a line says how something went, as code and data seldom do.
func givesVerdict(lower []byte) bool {
	if startsWithAny(lower, "✓", "✔", "✅", "✗", "❌") || isPassLine(lower) {
		return true
	}
	if containsAny(lower, ":=", "{") {
		return false
	}
	if isDiagnostic(bytes.TrimPrefix(lower, []byte("vet: "))) {
		return true
	}
	for field := range bytes.FieldsSeq(lower) {
		word := bytes.Trim(field, ".,:!=[]")
		switch string(word) {
		case "ok", "pass", "passed", "passes", "fail", "failed", "fails", "success", "successful", "successfully",
			"succeeded", "done", "complete", "completed", "finished", "built", "compiled", "installed", "created",
			"added", "saved", "wrote", "written", "updated", "applied", "fixed", "works", "broken", "correct",
			"correctly", "found", "checked", "clean", "warning", "result", "switched", "unchanged", "reformatted":
			return true
		}
		if hasSuffix(field, "error:") || hasSuffix(field, "exception:") {
			return true
		}
	}
	return false
}

// isCommitLine recognises Git's "[main 3fa9c21] Subject".
func isCommitLine(line []byte) bool {
	const shortestHash = 7
	if !hasPrefix(line, "[") {
		return false
	}
	head, _, found := bytes.Cut(line, []byte("] "))
	branch := bytes.TrimRight(head, "0123456789abcdef")
	return found && hasSuffix(branch, " ") && len(head)-len(branch) >= shortestHash
}

// tally holds the totals of a test runner that prints each on its own line, as TAP and Node's do.
// A total that was not printed is -1.
type tally struct{ passed, failed int }

func (t tally) isComplete() bool { return t.passed >= 0 && t.failed >= 0 }

func (t tally) String() string {
	return "pass " + strconv.Itoa(t.passed) + ", fail " + strconv.Itoa(t.failed)
}

func runnerTally(body []byte) tally {
	const endBytes = 400
	found := tally{passed: -1, failed: -1}
	end := body[max(0, len(body)-endBytes):]
	if !containsAny(end, " fail ") {
		return found
	}
	for line := range bytes.Lines(withoutColours(end)) {
		words := strings.Fields(string(line))
		if len(words) != 3 || words[0] != "#" && words[0] != "ℹ" {
			continue
		}
		count, err := strconv.Atoi(words[2])
		switch {
		case err != nil:
		case words[1] == "pass":
			found.passed = count
		case words[1] == "fail":
			found.failed = count
		}
	}
	return found
}
