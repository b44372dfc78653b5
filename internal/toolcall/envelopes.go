package toolcall

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// An envelope is JSON in which a tool wraps its output, such as {"output": "...", "exit_code": 1}.

// pythonResult matches an MCP result as Python prints it. Its groups are the text and the error flag.
var pythonResult = regexp.MustCompile(`(?s)^(?:meta=|content=\[|CallToolResult\().*? text=['"](.*?)['"]` +
	`(?:, ann|\)\]).*is_?[eE]rror=(\w+)`)

func (s *signals) readEnvelopes(use Use) {
	if match := pythonResult.FindStringSubmatch(s.output); match != nil {
		s.output = unescape([]byte(match[1]))
		s.failed = s.failed || match[2] == "True"
	}
	switch {
	case isJSON(s.output):
		s.output = strings.TrimSpace(s.unwrap(use, s.output))
	case use.isScript && use.isCommand && strings.Contains(s.output, `"output":`):
		// A script prints a line for each value.
		var outputs []string
		for line := range strings.SplitSeq(s.output, "\n") {
			if isJSON(line) {
				line = s.unwrap(use, line)
			}
			outputs = append(outputs, line)
		}
		s.output = strings.TrimSpace(strings.Join(outputs, "\n"))
	}
	s.isRecord = isJSON(s.output)
}

func isJSON(text string) bool {
	return hasAnyPrefix(text, "{", "[") && rawjson.Check([]byte(text)) == nil
}

// unwrap returns the output that JSON wraps, or the JSON itself if it wraps none.
func (s *signals) unwrap(use Use, text string) string {
	if outputs := s.readEnvelope(use, rawjson.Value(text), 0); outputs != nil {
		return strings.Join(outputs, "\n")
	}
	return text
}

// readEnvelope notes the signals in a value, and returns the outputs that it wraps.
func (s *signals) readEnvelope(use Use, value rawjson.Value, depth int) (outputs []string) {
	const deepest = 4
	if depth > deepest {
		return nil
	}
	for element := range value.Elements() {
		if !use.isCommand && !element.Get("type").Is(`"text"`) {
			return nil // a list of records
		}
		outputs = append(outputs, s.readEnvelope(use, element, depth+1)...)
	}
	members := value.Map()
	if text := members["text"]; members["type"].Is(`"text"`) { // a part of an MCP result
		if isJSON(text.Text()) {
			s.readEnvelope(use, rawjson.Value(text.Text()), depth+1)
		}
		return []string{text.Text()}
	}
	if use.isCommand {
		outputs = append(outputs, s.readProcess(members)...)
	}
	if s.readFlags(use, members) && members["error"].IsString() {
		outputs = append(outputs, members["error"].Text())
	}
	for _, name := range []string{"content", "result", "value", "metadata", "outcome", "response"} {
		if inner := members[name]; inner.IsObject() || inner.IsArray() {
			outputs = append(outputs, s.readEnvelope(use, inner, depth+1)...)
		}
	}
	return outputs
}

// readProcess reads the members that describe a process, and returns what it printed.
func (s *signals) readProcess(members map[string]rawjson.Value) (outputs []string) {
	for _, name := range []string{"output", "stdout", "stderr", "output_preview"} {
		if members[name].IsString() {
			outputs = append(outputs, members[name].Text())
		}
	}
	hasExit := false
	for _, name := range []string{"exit_code", "exitCode", "returncode", "return_code"} {
		if code, err := strconv.Atoi(string(members[name])); err == nil {
			s.addExit(code)
			hasExit = true
		}
	}
	s.timedOut = s.timedOut || members["timed_out"].Is("true") || members["interrupted"].Is("true") ||
		members["type"].Is(`"timeout"`)
	if id := members["session_id"].Scalar(); id != "" && outputs != nil {
		s.handle = cmp.Or(s.handle, "session id "+id)
		s.running = s.running || !hasExit
	}
	return outputs
}

// readFlags reads the members by which a tool says that it failed, and reports whether one does.
func (s *signals) readFlags(use Use, members map[string]rawjson.Value) (failed bool) {
	problem := members["error"]
	hasProblem := !problem.IsBlank() && !problem.Is("false") && !problem.Is("0")
	hasFlag := members["isError"].Is("true") || members["is_error"].Is("true") ||
		members["success"].Is("false") || members["ok"].Is("false")
	status := members["status"]
	switch {
	case use.isCommand && members["output"] == nil && len(members) > 1:
		// This is JSON that the command printed, unless it is a promise that a script has settled.
		failed = use.isScript && status.Is(`"rejected"`)
	case use.OnlyReads():
		// In a record that was looked up, a status or an error belongs to the thing itself.
		failed = hasFlag && (use.Effect != Read || hasProblem) || hasProblem && len(members) == 1
	default:
		failed = hasFlag || hasProblem || status.Is(`"error"`) || status.Is(`"failed"`)
	}
	s.failed = s.failed || failed
	return failed
}
