package toolcall

import (
	"bytes"
	"slices"

	"github.com/compactd/compactd/internal/agents"
)

// The phrases here are in lower case, and belong to no one agent.
var (
	refusals = newPhraseSet(slices.Concat(agents.Refusals(), []string{
		"skipped due to", "was skipped", "was not executed", "was not run", "was not started", "not executed:",
		"rejected by user", "rejected by the user", "denied by user", "denied by the user", "declined by the user",
		"user denied", "user rejected", "user declined", "call was denied", "call was rejected", "call denied",
		"call rejected", "execution denied", "blocked by policy", "blocked by hook", "blocked by a hook",
	})...)
	interruptions = slices.Concat(agents.Interruptions(), []string{
		"command timed out", "command aborted", "command was cancel", "command cancel", "command interrupted",
		"operation aborted", "operation cancel", "operation was abort", "the operation was abort", "timed out",
		"request timed out", "execution timed out", "execution cancel", "execution interrupted", "cancelled by",
		"canceled by", "user cancel", "timeout:", "timeouterror", "keyboardinterrupt",
	})
	failureOpenings = slices.Concat(agents.FailureOpenings(), []string{
		"error", "fatal", "failed", "failure", "traceback (most recent", "exception", "permission denied",
		"could not ", "cannot ", "unable to ", "enoent", "eacces", "file not found", "an error occurred",
		"mcp error", "tool error", "tool execution failed", "invalid ", "unauthorized", "forbidden", "not found",
	})
)

// longestNotice is the most that an agent writes when it did not let a call run to its end.
const longestNotice = 1200

// saysRefused reports whether a result is a notice that the call did not run.
func saysRefused(body []byte) bool {
	var buffer lineBuffer
	line, _ := firstLine(body)
	return refusals.index(buffer.lower(line)) >= 0
}

// saysStopped reports whether a line is a notice that the call was cancelled or ran out of time.
func saysStopped(line []byte) bool {
	var buffer lineBuffer
	lower := buffer.lower(line)
	for _, label := range []string{"<tool_use_error>", "error: "} {
		lower = bytes.TrimPrefix(lower, []byte(label))
	}
	if startsWithAny(lower, interruptions...) {
		return true
	}
	lower = bytes.Trim(lower, "[]().")
	switch string(lower) {
	case "cancelled", "canceled", "interrupted", "timeout":
		return true
	}
	return startsWithAny(lower, interruptions...) ||
		startsWithAny(lower, "tool ") && containsAny(lower, "cancel", "timed out", "interrupted", "aborted")
}

// opensWithFailure reports whether a result starts as an error message does. "Errors: 0" does not.
func opensWithFailure(body []byte) bool {
	var buffer lineBuffer
	line, _ := firstLine(body)
	lower := buffer.lower(line)
	opening := prefixOf(lower, failureOpenings)
	if opening == "" {
		return isException(line)
	}
	rest := lower[len(opening):]
	endsWord := len(rest) == 0 || !isAlphanumeric(opening[len(opening)-1]) || startsWithAny(rest, ":", " ", "!", "[")
	return endsWord && string(bytes.Trim(rest, ": ")) != "0" || string(rest) == "."
}

// isException recognises a line such as "KeyError: 'a'" or "java.io.IOException: closed".
func isException(line []byte) bool {
	const longestName = 80
	name, _, _ := bytes.Cut(line[:min(len(line), longestName)], []byte(":"))
	name = bytes.TrimRight(name, "\r")
	return (hasSuffix(name, "Error") || hasSuffix(name, "Exception")) && bytes.IndexByte(name, ' ') < 0
}

// complains reports whether a program that shows files says, at either end of its output, that it could not.
func complains(body []byte) bool {
	first, _ := firstLine(body)
	_, last := lastLine(body)
	return isComplaint(first) || isComplaint(last)
}

func isComplaint(line []byte) bool {
	const longestName = 16
	colon := bytes.IndexByte(line[:min(len(line), longestName)], ':')
	if colon < 0 {
		return false
	}
	name := programName(string(line[:colon]))
	if name == "fatal" {
		return true
	}
	var buffer lineBuffer
	return (isShell(name) || effectOfProgram(name, nil) != Run) && containsAny(buffer.lower(line),
		"no such file", "permission denied", "is a directory", "not a directory", "not found", "cannot ", "can't ",
		"no matches found", "invalid ", "unrecognized ", "syntax error", "parse error", "unterminated", "unknown ",
		"read-only", "no space left", "not permitted")
}

// printedVerdict returns what the last lines of a program's output say of its ending.
func printedVerdict(body []byte) Ending {
	const linesRead = 8
	switch tally := runnerTally(body); {
	case tally.failed > 0:
		return Failed
	case tally.isComplete() && tally.passed > 0:
		// An error after the totals is another program's.
		if _, last := lastLine(body); startsWithAny(withoutColours(last), "#", "ℹ") {
			return Succeeded
		}
	}
	verdict := Unclear
	var buffer lineBuffer
	for read := 0; read < linesRead && len(body) > 0; {
		rest, line := lastLine(body)
		body = rest[:max(0, len(rest)-1)]
		lower := buffer.lower(line)
		if len(lower) == 0 {
			continue
		}
		read++
		// What a program prints earlier may be an error that it expected, and got over.
		isLast := read <= 2 && verdict == Unclear
		switch {
		case isFailureLine(lower), isLast && (isException(line) || isErrorLine(lower) || isComplaint(line)):
			return Failed
		case countBefore(lower, " passed") || countBefore(lower, " passing"):
			verdict = Succeeded
		case read <= 3 && isPassLine(lower):
			verdict = Succeeded
		}
	}
	return verdict
}

// isFailureLine recognises the verdicts of test runners, compilers and build tools.
func isFailureLine(lower []byte) bool {
	if startsWithAny(lower, "fail\t", "fail ", "fail:", "--- fail", "failed ", "npm err", "make: ***", "panic: ",
		"build failed", "! [rejected]", "! [remote rejected]", "error: failed to", "error[") ||
		string(lower) == "fail" {
		return true
	}
	if containsAny(lower, " fail") && (countBefore(lower, " failed") || countBefore(lower, " failing") ||
		countBefore(lower, " failure")) {
		return true
	}
	if isDiagnostic(lower) && containsAny(lower, "undefined", "cannot ", "not used", "syntax error") {
		return true
	}
	return containsAny(lower, " error") && (countBefore(lower, " error") || containsAny(lower, ": error"))
}

func isErrorLine(lower []byte) bool {
	for _, label := range []string{"exit status", "exit code", "exit code:"} {
		if code, ok := numberAfter(lower, label); ok {
			return code != 0
		}
	}
	return startsWithAny(lower, "error:", "fatal:", "segmentation fault", "curl: (") ||
		hasSuffix(lower, ": command not found") || hasSuffix(lower, "no such file or directory")
}

func isPassLine(lower []byte) bool {
	return string(lower) == "ok" || string(lower) == "pass" || startsWithAny(lower, "ok  ", "ok\t", "build succe",
		"successfully ", "success", "all tests passed", "all checks passed", "test result: ok")
}

// countBefore reports whether a count above 0 stands right before the phrase, as in "2 failed".
func countBefore(lower []byte, phrase string) bool {
	before, _, found := bytes.Cut(lower, []byte(phrase))
	rest := bytes.TrimRight(before, "0123456789")
	count := bytes.TrimLeft(before[len(rest):], "0")
	return found && len(count) > 0 && (len(rest) == 0 || rest[len(rest)-1] == ' ') && startsCount(rest)
}

// startsCount tells "Tests: 2 failed" from "attempt 2 failed" by what stands before the number.
func startsCount(before []byte) bool {
	before = bytes.TrimRight(before, " ")
	if len(before) == 0 || !isAlphanumeric(before[len(before)-1]) {
		return true
	}
	return hasSuffix(before, "found") || hasSuffix(before, "tests") || hasSuffix(before, "files")
}

// isDiagnostic recognises a compiler's "file.go:12:3: message".
func isDiagnostic(line []byte) bool {
	place, _, found := bytes.Cut(bytes.TrimSpace(line), []byte(": "))
	return found && len(place) > 0 && isDigit(place[len(place)-1]) && bytes.IndexByte(place, ' ') < 0 &&
		bytes.IndexByte(place, ':') > 0 && bytes.IndexByte(place, '.') >= 0
}

// showsPublished recognises what the programs that act print when they have done so.
func showsPublished(body []byte) bool {
	_, last := lastLine(body)
	pushed := containsAny(body, " -> ") && (hasPrefix(body, "To ") || containsAny(body, "\nTo "))
	return pushed && !containsAny(body, " ! [") || hasPrefix(last, "https://") ||
		containsAny(body, "Submitted batch job", "Apply complete!", "digest: sha256")
}

// confirms reports whether the first words of a tool's answer say that it did what was asked.
func confirms(body []byte) bool {
	var buffer lineBuffer
	line, _ := firstLine(body)
	confirmed := false
	for field := range bytes.FieldsSeq(buffer.lower(line)) {
		switch string(bytes.Trim(field, ".,:;!()[]\"'")) {
		case "not", "no", "never", "nothing", "0", "cannot", "can't", "couldn't", "wasn't", "failed", "error",
			"unable", "denied", "declined", "rejected", "invalid", "pending", "awaiting", "requires", "already",
			"be", "would", "but", "if", "queued":
			return false
		case "ok", "done", "success", "successful", "successfully", "created", "updated", "edited", "written",
			"wrote", "applied", "saved", "sent", "deleted", "removed", "added", "replaced", "posted", "refunded",
			"booked", "paid", "charged", "transferred", "published", "deployed", "pushed", "merged", "uploaded",
			"inserted", "modified", "renamed", "moved", "approved", "assigned", "cancelled", "canceled", "patched",
			"confirmed", "completed", "scheduled":
			confirmed = true
		}
		if confirmed && (hasSuffix(field, ".") || hasSuffix(field, ":")) {
			break // what follows may quote anything
		}
	}
	return confirmed
}
