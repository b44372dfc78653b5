package toolcall

import (
	"strings"

	"github.com/compactd/compactd/internal/notes"
)

// How a stub or a list entry says that a call ended.
const (
	wordOK       = "ok"
	wordDone     = "done"
	wordFailed   = "FAILED"
	wordNoResult = "no result"
)

// Result is what came back from a call.
type Result struct {
	Text []byte
	// IsError is the provider's own error flag.
	IsError bool
	// Running is true when the provider's own status says that the call has not ended.
	Running bool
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
	// Text says so in one line.
	Text string
}

// Unanswered is the outcome of a call that has no result.
func Unanswered() Outcome { return Outcome{Text: wordNoResult} }

// Judge says how a call ended. A stub gives the outcome that it records.
func Judge(use Use, result Result) Outcome {
	text := result.Text
	// A file may well begin with the word "error", so a long read did not fail.
	const longestReadError = 2000
	if use.Effect == Read && len(text) >= longestReadError && !result.IsError {
		return Outcome{Ending: Succeeded, Text: wordOK}
	}
	if recorded, isStub := notes.ReadStub(text); isStub {
		if strings.HasPrefix(recorded, wordFailed) {
			return Outcome{Ending: Failed, Text: recorded}
		}
		return Outcome{Ending: Succeeded, Text: recorded}
	}
	hasReceipt := use.NeedsReceipt() || use.Effect == Delegate
	switch {
	case result.IsError || failed(text, !hasReceipt):
		return Outcome{Ending: Failed, Text: wordFailed + ": " + failureLines(text)}
	case hasReceipt:
		return Outcome{Ending: Succeeded, Text: wordDone + ", do not repeat: " + receipt(text)}
	case use.Effect == Run:
		return Outcome{Ending: Succeeded, Text: strings.TrimSuffix(wordDone+": "+lastLine(text), ": ")}
	case use.Effect == Write:
		return Outcome{Ending: Succeeded, Text: wordDone}
	}
	return Outcome{Ending: Succeeded, Text: wordOK}
}

// Brief returns the outcome with only the first line of a failure.
func (o Outcome) Brief() Outcome {
	if o.Ending == Failed {
		o.Text, _, _ = strings.Cut(o.Text, failureSeparator)
	}
	return o
}

// Cause is a failure's text without the word that says it failed.
func (o Outcome) Cause() string { return strings.TrimPrefix(o.Text, wordFailed+": ") }
