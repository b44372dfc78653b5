package toolcall

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// readWrapping reads a result that is JSON, or an MCP result as Python prints it. It reports whether it was either.
func (r *report) readWrapping(use Use) bool {
	r.readPythonResult()
	if !startsWithAny(r.body, `{"`, "{\n", "{ ", "{}", "[{", "[\n", "[]") {
		return use.has(isScript) && r.readValues(use)
	}
	const longestError = 2000
	if use.Effect == Read && !use.has(isCommand) && len(r.body) > longestError {
		return true
	}
	if use.has(isScript) && r.readValues(use) {
		return true
	}
	w := unwrapper{report: r, use: use}
	w.read(rawjson.Value(r.body), 0)
	if w.unwrapped {
		r.body = bytes.TrimSpace(w.output)
	}
	r.isRecord = !w.unwrapped || !use.has(isCommand) && !r.failed && hasPrefix(r.body, "{")
	return w.unwrapped || !use.has(isCommand)
}

// readValues reads the output of a script, which has a line for each value that it printed.
func (r *report) readValues(use Use) bool {
	if !use.has(isCommand) || !containsAny(r.body, `"output":`) {
		return false
	}
	w := unwrapper{report: r, use: use}
	for line := range bytes.Lines(r.body) {
		before := len(w.output)
		exits := r.exits
		if hasPrefix(line, `{"`) {
			w.read(rawjson.Trim(line), 0)
		}
		if len(w.output) == before && r.exits == exits && !r.running {
			w.output = append(w.output, line...)
		}
	}
	if w.unwrapped {
		r.body = bytes.TrimSpace(w.output)
	}
	return w.unwrapped
}

// readPythonResult reads: meta=None content=[TextContent(type='text', text='…')] isError=True.
func (r *report) readPythonResult() {
	if !startsWithAny(r.body, "meta=", "content=[", "CallToolResult(") {
		return
	}
	const searched = 40
	end := r.body[max(0, len(r.body)-searched):]
	r.failed = r.failed || containsAny(end, "isError=True", "is_error=True")
	_, text, found := bytes.Cut(r.body, []byte(" text="))
	if !found || len(text) < 2 {
		return
	}
	for _, after := range []string{", annotations=", ")]"} {
		if at := bytes.LastIndex(text, []byte(string(text[0])+after)); at > 0 {
			text = text[:at]
			break
		}
	}
	quoted := rawjson.Value(slices.Concat([]byte(`"`), text[1:], []byte(`"`)))
	r.body = bytes.TrimSpace(quoted.AppendText(nil))
}

// unwrapper reads the status fields of a JSON result into a report, and collects the output that it wraps.
type unwrapper struct {
	*report
	use    Use
	output []byte
	// unwrapped is true when the JSON was only a wrapping, and output is all that it held.
	unwrapped bool
}

// envelope is the members of one object that say how a call went.
type envelope struct {
	outputs, inner []rawjson.Value
	exit           rawjson.Value
	status         string
	// problem is an error's text, and flag the value of a member such as "success".
	problem, flag rawjson.Value
	handle        string
	handleKind    string
	isError       bool
	timedOut      bool
	// hasID is true for a record of something, whose status may be that thing's and not the call's.
	hasID bool
}

func readEnvelope(object rawjson.Value) (e envelope) {
	for name, value := range object.Members() {
		switch string(name) {
		case "output", "stdout", "stderr", "output_preview":
			if value.IsString() {
				e.outputs = append(e.outputs, value)
			} else {
				e.inner = append(e.inner, value)
			}
		case "text":
			if object.Get("type").Is(`"text"`) {
				e.outputs = append(e.outputs, value)
			}
		case "content", "result", "value", "metadata", "outcome", "response":
			e.inner = append(e.inner, value)
		case "exit_code", "exitCode", "returncode", "return_code":
			e.exit = value
		case "success", "ok":
			e.flag = value
		case "error", "errors":
			e.problem = value
		case "isError", "is_error":
			e.isError = value.Is("true")
		case "status", "state", "statusCode", "status_code":
			e.status = strings.ToLower(value.Scalar())
		case "timed_out", "interrupted":
			e.timedOut = e.timedOut || value.Is("true")
		case "type":
			e.timedOut = e.timedOut || value.Is(`"timeout"`)
		case "session_id", "cell_id", "agent_id", "task_id", "job_id", "pid":
			if e.handle == "" {
				e.handle = value.Scalar()
				e.handleKind = strings.ReplaceAll(string(name), "_", " ")
			}
			e.hasID = true
		default:
			e.hasID = e.hasID || string(name) == "id" || hasSuffix(name, "_id") || hasSuffix(name, "_number")
		}
	}
	return e
}

func (w *unwrapper) read(value rawjson.Value, depth int) {
	const deepest = 4
	if depth > deepest {
		return
	}
	for element := range value.Elements() {
		if !w.use.has(isCommand) && !element.Get("type").Is(`"text"`) {
			return // a list of records
		}
		w.read(element, depth+1)
	}
	e := readEnvelope(value)
	isProcess := e.outputs != nil || e.exit != nil
	if w.use.has(isCommand) && w.use.onlyLooks() && !isProcess && e.status != "fulfilled" && e.status != "rejected" {
		if e.problem == nil || len(value.Map()) > 1 {
			return // JSON that the command showed
		}
	}
	w.readStatus(e)
	for _, output := range e.outputs {
		w.addOutput(output, depth)
	}
	for _, inner := range e.inner {
		if inner.IsString() && w.use.Effect != Read && hasPrefix(inner, `"{`) {
			inner = inner.AppendText(nil)
		}
		w.read(inner, depth+1)
	}
}

func (w *unwrapper) addOutput(output rawjson.Value, depth int) {
	w.unwrapped = true
	if !w.use.has(isCommand) && w.use.Effect != Read && hasPrefix(output, `"{`) {
		text := output.AppendText(nil)
		w.read(text, depth+1)
		w.output = append(w.output, text...)
		return
	}
	const endBytes = 700
	inner := output.Inner()
	if w.complete || w.use.NeedsReceipt() || len(inner) <= 2*endBytes {
		w.output = append(output.AppendText(w.output), '\n')
		return
	}
	// Start the end after a line break or a space, so that it splits neither an escape nor a secret.
	end := inner[len(inner)-endBytes:]
	if _, rest, ok := bytes.Cut(end[:len(end)-2], []byte(`\n`)); ok {
		end = end[len(end)-len(rest)-2:]
	} else {
		end = nil
	}
	if end == nil || containsAny(inner[:endBytes], "PRIVATE KEY") {
		w.output = append(output.AppendText(w.output), '\n')
		return
	}
	start := len(w.output)
	w.output = append(output[:endBytes].AppendText(w.output), '\n')
	w.output = append(rawjson.Value(slices.Concat([]byte(`"`), end, []byte(`"`))).AppendText(w.output), '\n')
	w.skippedLines += escapedLineBreaks(inner) + 1 - bytes.Count(w.output[start:], []byte("\n"))
}

// escapedLineBreaks counts the line breaks in a JSON string.
func escapedLineBreaks(text []byte) (n int) {
	for {
		at := bytes.IndexByte(text, '\\')
		if at < 0 || at+1 == len(text) {
			return n
		}
		if text[at+1] == 'n' {
			n++
		}
		text = text[at+2:]
	}
}

func (w *unwrapper) readStatus(e envelope) {
	hasProblem := !e.problem.IsBlank() && !e.problem.Is("false") && !e.problem.Is("0")
	isData := e.hasID && w.use.onlyLooks() && e.outputs == nil && e.flag == nil
	if isData {
		return
	}
	if hasProblem && e.problem.IsString() {
		w.unwrapped = true
		w.output = append(e.problem.AppendText(w.output), '\n')
	}
	w.failed = w.failed || hasProblem || e.isError || e.flag.Is("false")
	w.succeeded = w.succeeded || e.flag.Is("true")
	w.stopped = w.stopped || e.timedOut
	code, err := strconv.Atoi(e.exit.Scalar())
	isBackground := len(e.outputs) > 0 && hasPrefix(e.outputs[0], `"Background process started`)
	startsProcess := w.use.has(isCommand) && e.outputs != nil && (err != nil || isBackground)
	if e.handle != "" && (startsProcess && e.status == "" || w.use.has(detaches)) {
		w.running = true
	} else if err == nil {
		w.addExit(code)
	}
	w.readStatusWord(e.status)
	if w.running {
		w.handle = cmp.Or(w.handle, e.handle)
		w.handleKind = cmp.Or(w.handleKind, e.handleKind)
	}
}

func (w *unwrapper) readStatusWord(status string) {
	switch status {
	case "success", "succeeded", "ok", "completed", "done":
		w.succeeded = true
	case "error", "failed", "failure", "declined", "not_found":
		w.failed = true
	case "rejected":
		w.failed = w.failed || w.use.has(isScript) // a promise
		w.unsettled = true
	case "denied", "blocked", "skipped", "approval_required", "pending_approval":
		w.refused = w.refused || w.use.has(isCommand)
		w.unsettled = true
	case "timeout", "timed_out", "interrupted", "aborted", "killed":
		w.stopped = true
	case "cancelled", "canceled":
		w.unsettled = w.unsettled || !w.use.has(cancels)
	case "running", "in_progress", "started", "queued", "processing":
		w.running = w.running || !w.use.onlyLooks()
	case "pending", "incomplete", "partial", "requires_action":
		w.unsettled = true
	default:
		isHTTPError := len(status) == 3 && isDigit(status[2]) && (status[0] == '4' || status[0] == '5')
		w.failed = w.failed || isHTTPError
	}
}
