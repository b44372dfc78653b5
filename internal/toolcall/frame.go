package toolcall

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/compactd/compactd/internal/agents"
)

// report is a result, taken apart into what the tool printed and what its wrapping states.
type report struct {
	body []byte
	// exit is the first exit code that is not 0, and exits counts those that were stated.
	exit, exits int
	// Each of these is true if the wrapping says so.
	succeeded, failed, refused, stopped, running bool
	// unsettled is true for a status that is neither an ending nor plainly running, such as "pending".
	unsettled bool
	// isRecord is true when the body is a JSON object or array.
	isRecord bool
	// handle names what is running, and handleKind is the agent's word for it.
	handle, handleKind string
	// skippedLines counts the lines of a wrapped output that the body lacks.
	skippedLines int
	// complete asks for all of a wrapped output, of which otherwise only the two ends are decoded.
	complete bool
}

func readReport(use Use, text []byte, complete bool) report {
	r := report{body: bytes.TrimSpace(withoutAppendices(text)), complete: complete}
	r.readHeader(use)
	if r.exits > 0 || r.running {
		r.body = withoutFrames(r.body)
		return r // what follows is the command's own output, whatever it looks like
	}
	if !r.readWrapping(use) && (use.has(isCommand) || use.Effect == Unknown || use.Handles != nil) {
		r.readTrailer(use)
	}
	return r
}

func (r *report) addExit(code int) {
	r.exits++
	if r.exit == 0 {
		r.exit = code
	}
}

func withoutAppendices(text []byte) []byte {
	const searched = 8 << 10
	for _, appendix := range agents.ResultAppendices() {
		for {
			text = bytes.TrimRight(text, " \r\n")
			if !hasSuffix(text, appendix.End) {
				break
			}
			from := max(0, len(text)-searched)
			var buffer [128]byte // a conversion would allocate
			start := append(buffer[:0], appendix.Start...)
			if !bytes.Contains(text[from:], start) { // much faster than LastIndex
				break
			}
			text = text[:from+bytes.LastIndex(text[from:], start)]
		}
	}
	return text
}

// readHeader takes off the lines that an agent puts before the output.
func (r *report) readHeader(use Use) {
	for _, echo := range agents.CommandEchoes() {
		if hasPrefix(r.body, echo.Start) && use.has(isCommand) {
			r.body = r.body[bytes.Index(r.body, []byte(echo.End))+1:]
		}
	}
	isFile := use.onlyLooks() && !use.has(isCommand|isScript)
	for len(r.body) > 0 {
		if label := prefixOf(r.body, agents.OutputLabels()); label != "" {
			r.body = bytes.TrimSpace(r.body[len(label):])
			if !use.has(isScript) || r.exits > 0 {
				return
			}
			continue
		}
		line, rest := firstLine(r.body)
		if prefixOf(line, agents.FailureLabels()) != "" && use.has(isScript) {
			r.failed = true
		} else if isFile || !r.readFrame(line, r.body) {
			return
		}
		r.body = bytes.TrimSpace(rest)
	}
}

// readTrailer takes off the lines that an agent puts after the output.
func (r *report) readTrailer(use Use) {
	before := *r
	for len(r.body) > 0 {
		rest, line := lastLine(r.body)
		if !r.readFrame(line, line) {
			break
		}
		r.body = bytes.TrimSpace(rest)
	}
	// A log may end in such a line too. A program that could not show a file would have said so.
	if use.Effect == Read && r.exit != 0 && len(r.body) > 0 && !complains(r.body) {
		*r = before
	}
}

// readFrame notes what a line states, and reports whether an agent wrote it. A handle is sought in all of text.
func (r *report) readFrame(line, text []byte) bool {
	if len(line) == 0 || !startsFrame[line[0]] {
		return false
	}
	for _, label := range agents.ExitLabels() {
		if code, ok := numberAfter(line, label); ok {
			r.addExit(code)
			return true
		}
	}
	for _, label := range agents.RunningLabels() {
		if hasPrefix(line, label.Start) {
			r.running = true
			r.handle = wordAfter(text, label.BeforeHandle)
			r.handleKind = label.Kind
			return true
		}
	}
	return prefixOf(line, agents.ResultFrames()) != ""
}

// startsFrame has the first byte of each line that readFrame knows.
var startsFrame = func() (table [256]bool) {
	for _, label := range slices.Concat(agents.ExitLabels(), agents.ResultFrames()) {
		table[label[0]] = true
	}
	for _, label := range agents.RunningLabels() {
		table[label.Start[0]] = true
	}
	return table
}()

// withoutFrames drops the lines at either end that are an agent's and state nothing.
func withoutFrames(body []byte) []byte {
	for line, rest := firstLine(body); isFrame(line); line, rest = firstLine(body) {
		body = bytes.TrimSpace(rest)
	}
	for rest, line := lastLine(body); isFrame(line); rest, line = lastLine(body) {
		body = bytes.TrimSpace(rest)
	}
	return body
}

func isFrame(line []byte) bool {
	return len(line) > 0 && startsFrame[line[0]] && prefixOf(line, agents.ResultFrames()) != ""
}

// numberAfter reads a line that is a label and a number, with at most a closing tag or punctuation after it.
func numberAfter(line []byte, label string) (int, bool) {
	if !hasPrefix(line, label) {
		return 0, false
	}
	digits, _, _ := bytes.Cut(line[len(label):], []byte("</"))
	number, err := strconv.Atoi(string(bytes.Trim(digits, " .]\r")))
	return number, err == nil
}

// wordAfter returns the id that follows a label near the start of text.
func wordAfter(text []byte, label string) string {
	const searched = 400
	_, rest, found := bytes.Cut(text[:min(len(text), searched)], []byte(label))
	if !found || label == "" {
		return ""
	}
	end := 0
	for end < len(rest) && (isAlphanumeric(rest[end]) || rest[end] == '_' || rest[end] == '-') {
		end++
	}
	return string(rest[:end])
}
