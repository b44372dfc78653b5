package toolcall

import (
	"bytes"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
)

var (
	failureOpenings = phrases(slices.Concat(agents.FailurePrefixes(), []string{
		"error", "fatal", "failed", "failure", "traceback (most recent", "exception", "permission denied",
		"could not ", "cannot ", "unable to ", "enoent", "file not found",
	})...)
	exitCodeLabels = phrases(slices.Concat(
		[]string{"exit code", "exited with code", "exit status"},
		agents.ExitCodeLabels(),
		[]string{`"exit_code":`, `"returncode":`},
	)...)
	failureEndings = phrases(
		"\nfail\t",
		"\nfail\n",
		"\nfailed ",
		"\n--- fail",
		" failed, ",
		" failed in ",
		"error: ",
		"\nnpm err",
		": no such file or directory",
		": command not found",
	)
)

func phrases(texts ...string) (list [][]byte) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

// failed judges a result by its two ends, where tools put their verdicts. Only what a
// command printed is judged by its last lines: a receipt or a report may merely be about an error.
func failed(text []byte, printout bool) bool {
	if verdict, known := failedAsJSON(rawjson.Trim(text)); known {
		return verdict
	}
	const end = 320
	var buffer [2*end + 1]byte
	ends := append(buffer[:0], text[:min(len(text), end)]...)
	if len(text) > 2*end {
		ends = append(ends, '\n')
	}
	ends = append(ends, text[max(min(len(text), end), len(text)-end):]...)
	for i, c := range ends {
		if 'A' <= c && c <= 'Z' {
			ends[i] = c + 'a' - 'A'
		}
	}
	ends = bytes.TrimSpace(ends)

	if digit, ok := exitCode(ends); ok {
		return digit != '0'
	}
	ends = bytes.TrimSpace(bytes.TrimPrefix(ends, []byte("observation:")))
	return slices.ContainsFunc(failureOpenings, func(opening []byte) bool { return bytes.HasPrefix(ends, opening) }) ||
		printout && endsInFailure(ends)
}

// exitCode returns the first digit of the one that lower-case text reports.
func exitCode(text []byte) (digit byte, ok bool) {
	for _, label := range exitCodeLabels {
		_, after, _ := bytes.Cut(text, label)
		if code := bytes.TrimLeft(after, ": -"); len(code) > 0 && '0' <= code[0] && code[0] <= '9' {
			return code[0], true
		}
	}
	return 0, false
}

// endsInFailure looks at the last three lines of lower-case text. "0 failed" is no failure.
func endsInFailure(text []byte) bool {
	from := len(text)
	for range 3 {
		from = max(0, bytes.LastIndexByte(text[:from], '\n'))
	}
	return slices.ContainsFunc(failureEndings, func(ending []byte) bool {
		return bytes.Contains(text[from:], ending) &&
			!bytes.HasSuffix(text[:bytes.LastIndex(text, ending)], []byte(" 0"))
	})
}

// Refused reports whether a call for a skill or a todo list failed. It is stricter
// than [Judge], because their own text may well speak of errors.
func Refused(text []byte) bool {
	const longestError = 600
	if verdict, known := failedAsJSON(rawjson.Trim(text)); known || len(text) > longestError {
		return verdict
	}
	lower := strings.ToLower(strings.TrimSpace(string(text)))
	if first, _, more := strings.Cut(lower, "\n"); !more && strings.HasSuffix(first, ": no such file or directory") ||
		strings.HasPrefix(first, "skill ") && strings.Contains(first, " not found") {
		return true
	}
	if _, code, ok := strings.Cut(lower, "\nprocess exited with code "); ok {
		return !strings.HasPrefix(code, "0")
	}
	return slices.ContainsFunc(
		[]string{"error:", "error executing", "<tool_use_error>", "enoent", "file not found", "unknown skill"},
		func(opening string) bool { return strings.HasPrefix(lower, opening) },
	)
}

// failedAsJSON reads the status fields of a JSON result. If it has none, known is false.
func failedAsJSON(object rawjson.Value) (verdict, known bool) {
	for name, value := range object.Members() {
		switch string(name) {
		case "success", "ok":
			verdict = verdict || value.Is("false")
			known = true
		case "error":
			verdict = verdict || !value.IsBlank() && !value.Is("false")
			known = true
		case "isError", "is_error":
			verdict = verdict || value.Is("true")
			known = true
		case "status":
			verdict = verdict || value.Is(`"error"`) || value.Is(`"failed"`)
		case "exit_code", "returncode":
			verdict = verdict || !value.IsNull() && !value.Is("0")
			known = true
		}
	}
	return verdict, known || verdict
}
