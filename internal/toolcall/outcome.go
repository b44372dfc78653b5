package toolcall

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/secrets"
)

// How a stub or a list entry says that a call ended. Later compactions read these back.
const (
	wordOK           = "ok"
	wordNothingFound = "nothing found"
	wordShowed       = "showed"
	wordDone         = "done"
	wordActed        = "done, do not repeat"
	wordExitedWell   = "exit 0"
	wordPassed       = "passed"
	wordReported     = "reported"
	wordFailed       = "FAILED"
	wordNotRun       = "NOT RUN"
	wordRunning      = "was still running"
	wordStopped      = "cut short, effect unknown"
	wordReturned     = "returned"
	wordNoResult     = "no result"
)

// noticeBytes is how much of an agent's notice an outcome quotes.
const noticeBytes = 120

// Result is what came back from a call.
type Result struct {
	Text []byte
	// IsError is the provider's own error flag.
	IsError bool
	// Running is true when the provider's own status says that the call has not ended.
	Running bool
	// Completed is true when that status says that it succeeded. It says nothing of a command's exit code.
	Completed bool
	// ExitedWell is true when the agent reports a clean exit by a flag, and not in the text.
	ExitedWell bool
}

// Ending is one of the five ways in which a call can stand.
type Ending uint8

// The endings.
const (
	// Unclear means that the result does not show how the call ended.
	Unclear Ending = iota
	Succeeded
	Failed
	// NotRun is a call that was denied, rejected or skipped.
	NotRun
	Running
)

// Outcome is how a call ended.
type Outcome struct {
	Ending Ending
	// Text says so in one line, with secrets masked.
	Text string
	// Handle is the id of what is still running, if the result gives one.
	Handle string
}

// Unanswered is the outcome of a call that has no result.
func Unanswered() Outcome { return Outcome{Text: wordNoResult} }

// Finished reports whether the call ran to its own end, well or not.
func (o Outcome) Finished() bool {
	return o.Ending == Succeeded || o.Ending == Failed || strings.HasPrefix(o.Text, wordReturned)
}

// QuotesAnswer reports whether the outcome can only repeat the words that came back.
func (o Outcome) QuotesAnswer() bool { return strings.HasPrefix(o.Text, wordReturned+": ") }

// ShowsNoError reports whether a command came back with neither an exit code above 0 nor a complaint about a file.
func (o Outcome) ShowsNoError() bool {
	detail, quotes := strings.CutPrefix(o.Text, wordReturned+": ")
	return o.IsSilent() || quotes && !strings.HasPrefix(detail, "exit 1") && !isComplaint([]byte(detail))
}

// Fact returns what a lookup found, or "" if its result was too large to restate.
func (o Outcome) Fact() string {
	if fact, ok := strings.CutPrefix(o.Text, wordShowed+": "); ok {
		return fact
	}
	if o.Text == wordNothingFound {
		return o.Text
	}
	return ""
}

// Report returns the conclusion of another agent's report, or "" if the outcome is something else.
func (o Outcome) Report() string {
	if conclusion, ok := strings.CutPrefix(o.Text, wordReported+": "); ok {
		return conclusion
	}
	return ""
}

// IsSilent reports whether nothing came back, not even an exit code.
func (o Outcome) IsSilent() bool { return o.Text == returned("").Text }

// Brief returns the outcome with only the first line of a failure.
func (o Outcome) Brief() Outcome {
	if o.Ending == Failed {
		o.Text, _, _ = strings.Cut(o.Text, failureSeparator)
	}
	return o
}

// Cause is the text without the word that says that the call failed or did not run.
func (o Outcome) Cause() string {
	return strings.TrimPrefix(strings.TrimPrefix(o.Text, wordFailed+": "), wordNotRun+": ")
}

func phrase(word, detail string) string {
	if detail == "" {
		return word
	}
	return word + ": " + detail
}

func done(receipt string) Outcome {
	return Outcome{Ending: Succeeded, Text: phrase(wordActed, receipt)}
}

func stopped(notice string) Outcome { return Outcome{Text: phrase(wordStopped, notice)} }

func returned(detail string) Outcome {
	if detail == "" {
		return Outcome{Text: wordReturned + " no output"}
	}
	return Outcome{Text: phrase(wordReturned, detail)}
}

func failure(r report) Outcome {
	silence := "no output"
	if r.exit != 0 {
		silence = "exit " + strconv.Itoa(r.exit) + ", no output"
	}
	return Outcome{Ending: Failed, Text: phrase(wordFailed, cmp.Or(causeOf(r.body), silence))}
}

func running(use Use, r report) Outcome {
	const maxHandleBytes = 80
	outcome := Outcome{Ending: Running, Text: wordRunning, Handle: Excerpt(r.handle, maxHandleBytes)}
	if outcome.Handle != "" {
		outcome.Text += " (" + r.handleKind + " " + outcome.Handle + ")"
	}
	if use.has(isCommand) {
		outcome.Text = phrase(outcome.Text, lastWords(r.body))
	} else if outcome.Handle == "" {
		outcome.Text = phrase(outcome.Text, receipt(r.body))
	}
	return outcome
}

// Recorded returns the outcome that an earlier list gives for the call with that label.
func Recorded(label, text string) Outcome {
	use := UseOfLabel(label)
	if use.has(isCommand) && strings.HasSuffix(label, "…") {
		use.Effect = Act // the action may be in the part that was cut
	}
	return readRecorded(use, text)
}

// UseOfLabel describes a call as far as its label allows.
func UseOfLabel(label string) Use {
	tool, subject, _ := strings.Cut(label, " ")
	if isRouter(tool) {
		tool, subject, _ = strings.Cut(subject, " ")
	}
	effect, _ := effectOf(tool)
	if action, ok := strings.CutPrefix(subject, "action="); ok && effect == Unknown {
		action, _, _ = strings.Cut(action, " ")
		effect, _ = effectOfAction(action)
	}
	switch effect {
	case Run:
		// A script's label starts with the tool that it called.
		if first, _, _ := strings.Cut(subject, " "); strings.Contains(first, "_") {
			if nested, _ := effectOf(first); nested == Act {
				return Use{Effect: Act}
			}
		}
		return describeCommand(strings.TrimPrefix(subject, "… "))
	case Write:
		effect = Act
	}
	return Use{Effect: effect}
}

// readRecorded reads an outcome back. The first release said "done" of whatever had not
// plainly failed, so that word is believed only as far as the rest of the text bears it out.
func readRecorded(use Use, text string) Outcome {
	text = secrets.Mask(text)
	word, detail, _ := strings.Cut(text, ": ")
	switch {
	case word == wordActed, word == wordDone && use.Effect == Run:
		again := Judge(use, Result{Text: []byte(detail)})
		switch {
		case again.Ending == Failed, !again.Finished():
			return again
		case use.Effect == Act:
			return Outcome{Ending: Succeeded, Text: text}
		case use.Effect == Delegate:
			return Outcome{Ending: Succeeded, Text: phrase(wordReported, detail)}
		}
		return returned(detail)
	case word == wordFailed:
		return Outcome{Ending: Failed, Text: text}
	case word == wordNotRun:
		return Outcome{Ending: NotRun, Text: text}
	case strings.HasPrefix(word, wordRunning):
		handle := ""
		if inner, ok := strings.CutSuffix(word, ")"); ok {
			handle = inner[strings.LastIndexByte(inner, ' ')+1:]
		}
		return Outcome{Ending: Running, Text: text, Handle: handle}
	}
	switch word {
	case wordOK, wordShowed, wordNothingFound, wordDone, wordExitedWell, wordPassed, wordReported:
		return Outcome{Ending: Succeeded, Text: text}
	}
	return Outcome{Text: text}
}
