package pipeline

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
)

// How a stub or a list entry says that a call ended.
const (
	endedWell   = "ok"
	endedDone   = "done"
	endedBadly  = "FAILED"
	endedUnseen = "no result"
)

// outcome is how a call ended, in a line.
type outcome struct {
	failed bool
	text   string
}

// outcomeOf reads a call's result, once.
func (s *survey) outcomeOf(c *call) *outcome {
	if c.outcome != nil {
		return c.outcome
	}
	c.outcome = &outcome{text: endedUnseen}
	result := c.block.Pair
	if result == nil {
		return c.outcome
	}
	// A file may well begin with the word "error", so a long read did not fail.
	const longestReadError = 2000
	if c.Effect == agents.Read && result.Chars >= longestReadError && !result.Failed {
		c.outcome.text = endedWell
		return c.outcome
	}
	text := s.text(result)
	if recorded, ok := notes.ReadStub(text); ok {
		*c.outcome = outcome{failed: strings.HasPrefix(recorded, endedBadly), text: recorded}
		return c.outcome
	}
	c.outcome.failed = result.Failed || (c.Effect != agents.Read || len(text) < longestReadError) && failed(text, c.Effect != agents.Act && c.Effect != agents.Delegate)
	switch {
	case c.outcome.failed:
		c.outcome.text = endedBadly + ": " + failureLines(text)
	case c.Effect == agents.Act, c.Effect == agents.Delegate:
		c.outcome.text = endedDone + ", do not repeat: " + receipt(text)
	case c.Effect == agents.Run:
		c.outcome.text = strings.TrimSuffix(endedDone+": "+lastLine(text), ": ")
	case c.Effect == agents.Write:
		c.outcome.text = endedDone
	default:
		c.outcome.text = endedWell
	}
	return c.outcome
}

// resolved reports whether the same call was made again later, which makes its failure old news.
func (c *call) resolved() bool { return c.repeat != nil && c.repeat.block.Pair != nil }

var (
	failureOpenings = []string{
		"error", "fatal", "failed", "failure", "traceback (most recent", "exception", "<tool_use_error>", "permission denied",
		"could not ", "cannot ", "unable to ", "no replacement was performed", "apply_patch verification failed", "enoent", "file not found",
	}
	exitCodeLabels = []string{"exit code", "exited with code", "exit status", "<returncode>", `"exit_code":`, `"returncode":`}
	failureEndings = []string{"\nfail\t", "\nfail\n", "\nfailed ", "\n--- fail", " failed, ", " failed in ", "error: ", "\nnpm err", ": no such file or directory", ": command not found"}
)

// failed judges a result by its two ends, where tools put their verdicts. Only what a
// command printed is judged by its last lines: a receipt or a report may merely be about an error.
func failed(text []byte, printout bool) bool {
	if object := rawjson.Trim(text); object.IsObject() {
		if verdict, known := failedAsJSON(object); known {
			return verdict
		}
	}
	const end = 320
	var buffer [2*end + 1]byte
	ends := append(buffer[:0], text[:min(len(text), end)]...)
	if len(text) > 2*end {
		ends = append(ends, '\n')
	}
	ends = append(ends, text[max(min(len(text), end), len(text)-end):]...)
	for i, c := range ends {
		ends[i] = c | min(1, traits[c]&isUpper)*('a'-'A')
	}
	lower := strings.TrimSpace(string(ends))

	if strings.Contains(lower, "exit") || strings.Contains(lower, "returncode") {
		for _, label := range exitCodeLabels {
			if _, after, ok := strings.Cut(lower, label); ok {
				if code := strings.TrimLeft(after, ": -"); code != "" && '0' <= code[0] && code[0] <= '9' {
					return code[0] != '0'
				}
			}
		}
	}
	lower = strings.TrimSpace(strings.TrimPrefix(lower, "observation:"))
	return slices.ContainsFunc(failureOpenings, func(opening string) bool { return strings.HasPrefix(lower, opening) }) ||
		printout && endsInFailure(lower)
}

// endsInFailure looks at the last three lines of lower-case text.
func endsInFailure(text string) bool {
	from := len(text)
	for range 3 {
		from = max(0, strings.LastIndexByte(text[:from], '\n'))
	}
	return slices.ContainsFunc(failureEndings, func(ending string) bool {
		return strings.Contains(text[from:], ending) && !strings.HasSuffix(text[:strings.LastIndex(text, ending)], " 0")
	})
}

// refused is a stricter [failed], for a skill or a task list, whose own text may well speak of errors.
func refused(text []byte) bool {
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
	return slices.ContainsFunc([]string{"error:", "error executing", "<tool_use_error>", "enoent", "file not found", "unknown skill"},
		func(opening string) bool { return strings.HasPrefix(lower, opening) })
}

func failedAsJSON(object rawjson.Value) (verdict, known bool) {
	for name, value := range object.Members() {
		switch string(name) {
		case "success", "ok":
			verdict, known = verdict || value.Is("false"), true
		case "error":
			verdict, known = verdict || !value.IsBlank() && !value.Is("false"), true
		case "isError", "is_error":
			verdict, known = verdict || value.Is("true"), true
		case "status":
			verdict = verdict || value.Is(`"error"`) || value.Is(`"failed"`)
		case "exit_code", "returncode":
			verdict, known = verdict || !value.IsNull() && !value.Is("0"), true
		}
	}
	return verdict, known || verdict
}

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
var framing = []string{
	"<returncode>", "<output>", "</output>", "OBSERVATION:", "Command: ", "Chunk ID:", "Wall time:", "Original token count:", "Output:",
	"Process exited", "[Process exited", "Exit code", "Command exited", "[Command finished", "[The command completed",
	"[Current working directory", "[Python interpreter", "(Open file:", "(Current directory:", "bash-$",
}

func isContent(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 2 && !slices.ContainsFunc(framing, func(f string) bool { return len(line) >= len(f) && string(line[:len(f)]) == f })
}

func excerpt(text []byte, limit int) string {
	return notes.Excerpt(string(text[:min(len(text), 4*limit+1)]), limit)
}

func lastLine(text []byte) string {
	for text = printed(text); len(text) > 0; {
		start := bytes.LastIndexByte(text, '\n')
		if line := text[start+1:]; isContent(line) {
			return excerpt(line, 100)
		}
		text = text[:max(0, start)]
	}
	return ""
}

// failureSeparator stands between the lines of a failure.
const failureSeparator = " ⏎ "

var tellingWords = [][]byte{[]byte("rror"), []byte("RROR"), []byte("FAIL"), []byte("panic:"), []byte("fatal"), []byte("xception"), []byte("xpected")}

// failureLines returns a failure's first line, the first line that names an error, and the last two that do.
func failureLines(text []byte) string {
	const most = 4
	var lines [][]byte
	for line := range bytes.Lines(printed(text)) {
		telling := len(lines) == 0 || slices.ContainsFunc(tellingWords, func(word []byte) bool { return bytes.Contains(line, word) })
		if !telling || !isContent(line) || slices.ContainsFunc(lines, func(seen []byte) bool { return bytes.Equal(seen, line) }) {
			continue
		}
		if len(lines) == most {
			lines = slices.Delete(lines, 2, 3)
		}
		lines = append(lines, line)
	}
	excerpts := make([]string, len(lines))
	for i, line := range lines {
		excerpts[i] = excerpt(line, 160)
	}
	if len(lines) == 0 {
		return "no output"
	}
	return strings.Join(excerpts, failureSeparator)
}

// receipt returns the start of an action's result, and the ids that come after that.
func receipt(text []byte) string {
	const shown, mostIDs = 160, 6
	start := excerpt(text, shown)
	var ids []string
	for id := range idsIn(text[:min(len(text), 64<<10)]) {
		if !strings.Contains(start, id) && !slices.Contains(ids, id) {
			if ids = append(ids, id); len(ids) == mostIDs {
				break
			}
		}
	}
	if len(ids) > 0 {
		return start + " ids: " + strings.Join(ids, ", ")
	}
	return start
}

var inID = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = !strings.ContainsRune("\"'`,:;()[]{}<>=\\|", c)
	}
	return table
}()

func idsIn(text []byte) iter.Seq[string] {
	return func(yield func(string) bool) {
		var previous []byte
		for at := 0; at < len(text); at++ {
			start := at
			for at < len(text) && inID[text[at]] {
				at++
			}
			if at == start {
				continue
			}
			word := bytes.TrimRight(text[start:at], ".")
			if isID(previous, word) && !yield(string(word)) {
				return
			}
			previous = word
		}
	}
}

// isID recognises a word that is labelled as an id, or that mixes letters with several digits.
func isID(label, word []byte) bool {
	if len(word) < 3 || len(word) > 64 {
		return false
	}
	if n := len(label); n > 1 && label[n-1]|0x20 == 'd' &&
		(bytes.EqualFold(label, []byte("id")) || bytes.HasSuffix(label, []byte("_id")) || bytes.HasSuffix(label, []byte("Id"))) {
		return true
	}
	digits, letters := 0, 0
	for _, c := range word {
		digits, letters = digits+int(min(1, traits[c]&isDigit)), letters+int(min(1, traits[c]&(isLower|isUpper)))
	}
	return digits >= 3 && letters >= 2
}
