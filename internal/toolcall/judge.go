package toolcall

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
)

// Judge says how a call ended, and claims no more than its result shows. A stub gives the outcome that it records.
func Judge(use Use, result Result) Outcome {
	if recorded, isStub := notes.ReadStub(result.Text); isStub {
		return readRecorded(use, recorded)
	}
	if use.Effect == Run {
		use.traits |= isCommand
	}
	r := readReport(use, result.Text, false)
	r.failed = r.failed || result.IsError
	r.running = r.running || result.Running
	r.succeeded = r.succeeded || result.Completed
	if result.ExitedWell {
		r.exits = max(r.exits, 1)
	}
	if outcome, found := cutShort(use, r); found {
		return outcome
	}
	outcome := judgeTool
	if use.has(isCommand) {
		outcome = judgeCommand
	}
	judged := outcome(use, r)
	if judged.Ending == Failed {
		return failure(readReport(use, result.Text, true))
	}
	return judged
}

// cutShort returns the outcome of a call that did not run, was stopped, or goes on.
func cutShort(use Use, r report) (Outcome, bool) {
	const timeoutExit = 124
	first, rest := firstLine(r.body)
	_, last := lastLine(r.body)
	// Output that merely speaks of such things is long, or comes with a clean exit.
	isClean := !r.failed && r.exit == 0 && (r.exits > 0 || r.succeeded || r.running)
	isShort := len(r.body) <= longestNotice && (len(rest) == 0 || !use.onlyLooks())
	isNotice := !isClean && !r.isRecord && (r.failed || isShort)
	isWanted := use.has(cancels) && !r.failed && !startsWithAny(first, "[", "Tool", "tool") && confirms(first)
	switch {
	case r.refused, isNotice && r.exit <= 0 && saysRefused(r.body):
		return Outcome{Ending: NotRun, Text: phrase(wordNotRun, Excerpt(first, noticeBytes))}, true
	case isNotice && !isWanted && saysStopped(first):
		return stopped(Excerpt(first, noticeBytes)), true
	case !isClean && use.has(isCommand) && (r.failed || !use.onlyLooks()) && saysStopped(last):
		return stopped(Excerpt(last, noticeBytes)), true
	case r.stopped && use.Handles != nil, r.running && !r.failed:
		return running(use, r), true
	case r.stopped, r.exit == timeoutExit:
		return stopped(cmp.Or(lastWords(r.body), "timed out")), true
	case len(r.body) <= longestNotice && startsWithAny(r.body, agents.StubPrefixes()...):
		return Outcome{Text: wordNoResult}, true
	}
	return Outcome{}, false
}

// judgeCommand judges what a process printed. The text of a failure is left to the caller.
func judgeCommand(use Use, r report) Outcome {
	if r.exit == 1 && use.has(asksQuestion) && r.exits == 1 && !complains(r.body) {
		switch {
		case use.onlyLooks() && len(r.body) == 0:
			return Outcome{Ending: Succeeded, Text: wordNothingFound}
		case use.onlyLooks():
			return returned(phrase("exit 1", lastWords(r.body)))
		case len(r.body) == 0 && use.Effect != Act:
			return returned("exit 1, no output")
		}
	}
	if r.failed || r.exit != 0 {
		return Outcome{Ending: Failed}
	}
	if use.onlyLooks() {
		return judgeShown(use, r)
	}
	if use.Effect == Plan || use.Effect == Think {
		return Outcome{Ending: Succeeded, Text: wordOK}
	}
	exitedWell := r.exits > 0 && !use.has(hidesExit)
	verdict := Succeeded
	if !exitedWell {
		verdict = printedVerdict(r.body)
	}
	switch {
	case verdict == Failed, !exitedWell && verdict == Unclear && failsAtOnce(use, r):
		return Outcome{Ending: Failed}
	case use.has(detaches):
		r.handle = processID(r.body)
		r.handleKind = "pid"
		return running(use, r)
	case use.Effect == Act && (exitedWell || showsPublished(r.body) || confirmsRequest(r.body)):
		return done(receipt(r.body))
	case use.NeedsReceipt():
		return returned(receipt(r.body))
	case use.Effect == Write && (r.exits > 0 || verdict == Succeeded):
		return Outcome{Ending: Succeeded, Text: wordDone}
	case exitedWell:
		return Outcome{Ending: Succeeded, Text: phrase(wordExitedWell, gistOf(r.body))}
	case verdict == Succeeded:
		return Outcome{Ending: Succeeded, Text: phrase(wordPassed, gistOf(r.body))}
	}
	if first, _ := firstLine(r.body); len(use.Changed) > 0 && isComplaint(first) {
		return returned(Excerpt(first, noticeBytes)) // an edit may have failed, whatever ran after it
	}
	return returned(gistOf(r.body))
}

// judgeShown judges a command that only shows things, whose output may speak of any error.
func judgeShown(use Use, r report) Outcome {
	const longestComplaint = 400
	var buffer lineBuffer
	start := buffer.lower(r.body[:min(len(r.body), len(buffer))])
	switch {
	case r.exits == 0 && startsWithAny(start, agents.FailureOpenings()...):
		return Outcome{Ending: Failed}
	case len(r.body) <= longestComplaint && bytes.Count(r.body, []byte("\n")) < 2 && complains(r.body):
		return Outcome{Ending: Failed}
	case len(r.body) == 0 && r.exits == 0:
		return returned("")
	case r.exits == 0 && complains(r.body):
		return returned(lastWords(r.body))
	}
	return shown(use, r)
}

// failsAtOnce reports whether a short output starts with an error, or is a server's refusal of a request.
func failsAtOnce(use Use, r report) bool {
	if use.Effect == Act && readReport(Use{Effect: Act}, r.body, false).failed {
		return true
	}
	return len(r.body) <= longestNotice && opensWithFailure(r.body) && (r.exits == 0 || use.Effect == Act) &&
		bytes.Count(r.body, []byte("\n")) < 4
}

// confirmsRequest reports whether a server's JSON answer says that it did what was asked, or gives a new id.
func confirmsRequest(body []byte) bool {
	r := readReport(Use{Effect: Act}, body, false)
	return !r.unsettled && !r.running && (r.succeeded || r.isRecord && readEnvelope(body).hasID)
}

// processID returns the number that ends the output of a command which starts a job, or "".
func processID(body []byte) string {
	_, line := lastLine(body)
	word := string(line[bytes.LastIndexAny(line, " =")+1:])
	if _, err := strconv.Atoi(word); err != nil {
		return ""
	}
	return word
}

// judgeTool judges the answer of a tool that is no command. The text of a failure is left to the caller.
func judgeTool(use Use, r report) Outcome {
	if r.failed || r.exit != 0 || !r.succeeded && readsAsError(use, r.body) {
		return Outcome{Ending: Failed}
	}
	stated := !r.unsettled && (r.succeeded || r.exits > 0)
	confirmed := stated || !r.unsettled && (r.isRecord && isFilledRecord(r.body) || !r.isRecord && confirms(r.body))
	switch use.Effect {
	case Act:
		if confirmed {
			return done(receipt(r.body))
		}
		return returned(receipt(r.body))
	case Write:
		// A script that gets to its end has had no tool throw.
		if confirmed || use.has(isScript) && len(r.body) <= len("{}") {
			return Outcome{Ending: Succeeded, Text: wordDone}
		}
		return returned(Excerpt(r.body, noticeBytes))
	case Unknown:
		outcome := returned(receipt(r.body))
		if stated {
			outcome.Ending = Succeeded
		}
		return outcome
	case Delegate:
		if use.has(detaches) {
			return returned(receipt(r.body)) // it only starts an agent, so this is no report
		}
		return reported(r.body)
	case Read, Lookup:
		return shown(use, r)
	case Run:
		return returned(gistOf(r.body))
	}
	return Outcome{Ending: Succeeded, Text: wordOK}
}

// isFilledRecord tells the record of what an action made or changed from an empty answer or a bare message.
func isFilledRecord(body []byte) bool {
	filled := false
	for name, value := range rawjson.Value(body).Members() {
		switch string(name) {
		case "message", "detail", "reason", "result":
			if value.IsString() {
				return confirms(value.AppendText(nil))
			}
		}
		if value.Is("false") && confirms(name) { // such as "sent": false
			return false
		}
		filled = true
	}
	return filled
}

// readsAsError reports whether a tool's answer is an error message. A file or a report may start like one.
func readsAsError(use Use, body []byte) bool {
	const longestError = 600
	if use.Effect != Read && use.Effect != Delegate && use.Effect != Recall {
		return opensWithFailure(body) && (use.Effect != Lookup || len(body) <= 4*longestError)
	}
	if len(body) > longestError || !opensWithFailure(body) {
		return false
	}
	var buffer lineBuffer
	return use.Effect != Read || bytes.Count(body, []byte("\n")) < 3 && containsAny(buffer.lower(body),
		"file", "path", "director", "found", "exist", "denied", "invalid", "read", "enoent", "tool")
}

// Refused reports whether a call for a skill or a todo list did not take effect. It
// takes more to show that than for [Judge], because their own text may well speak of errors.
func Refused(text []byte) bool {
	const longestError = 600
	use := Use{Effect: Lookup}
	if line, _ := firstLine(text); isFrame(line) || !startsWithAny(text, "{", "[") {
		use.traits = isCommand | isScript
	}
	r := readReport(use, text, false)
	if r.failed || r.exit != 0 || r.running && len(r.body) == 0 {
		return true
	}
	if len(r.body) > longestError || r.succeeded || r.isRecord {
		return false
	}
	var buffer lineBuffer
	first, rest := firstLine(r.body)
	lower := buffer.lower(first)
	return len(rest) == 0 && (complains(first) || saysRefused(first) || saysStopped(first)) ||
		hasPrefix(lower, "skill ") && containsAny(lower, " not found") ||
		startsWithAny(lower, agents.FailureOpenings()...) ||
		startsWithAny(lower, "error:", "error executing", "enoent", "file not found", "unknown skill")
}
