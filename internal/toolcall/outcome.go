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
}

// Outcome is how a call ended.
type Outcome struct {
	Failed bool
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
		return Outcome{Text: wordOK}
	}
	if recorded, isStub := notes.ReadStub(text); isStub {
		return Outcome{Failed: strings.HasPrefix(recorded, wordFailed), Text: recorded}
	}
	hasReceipt := use.Effect == Act || use.Effect == Delegate
	switch {
	case result.IsError || failed(text, !hasReceipt):
		return Outcome{Failed: true, Text: wordFailed + ": " + failureLines(text)}
	case hasReceipt:
		return Outcome{Text: wordDone + ", do not repeat: " + receipt(text)}
	case use.Effect == Run:
		return Outcome{Text: strings.TrimSuffix(wordDone+": "+lastLine(text), ": ")}
	case use.Effect == Write:
		return Outcome{Text: wordDone}
	}
	return Outcome{Text: wordOK}
}

// Brief returns the outcome with only the first line of a failure.
func (o Outcome) Brief() Outcome {
	if o.Failed {
		o.Text, _, _ = strings.Cut(o.Text, failureSeparator)
	}
	return o
}

// Cause is a failure's text without the word that says it failed.
func (o Outcome) Cause() string { return strings.TrimPrefix(o.Text, wordFailed+": ") }
