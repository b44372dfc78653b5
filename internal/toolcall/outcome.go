package toolcall

import (
	"strconv"
	"strings"

	"github.com/compactd/compactd/internal/secrets"
)

// Ending is how the provider or the tool said that a call ended. It is never inferred from what the call printed.
type Ending uint8

// The endings.
const (
	// Returned means that there was no signal, or none of trouble.
	Returned Ending = iota
	// Exited comes with an exit code, which may be 0.
	Exited
	Failed
	// NotRun is a call that was denied, rejected or skipped, and Interrupted one that was cancelled or timed out.
	NotRun
	Interrupted
	Running
	Unanswered
)

var endingWords = [...]string{
	Returned:    "returned",
	Exited:      "exit",
	Failed:      "failed",
	NotRun:      "did not run",
	Interrupted: "cut short, effect unknown",
	Running:     "was still running",
	Unanswered:  "no result",
}

// Outcome is how a call ended, and what it said.
type Outcome struct {
	Ending   Ending
	ExitCode int
	// Handle names what the call left running, such as "session id 48".
	Handle string
	// Quote is one line from the result, with secrets masked. It is "" if nothing is worth quoting.
	Quote string

	// recorded is the wording of an earlier stub, which stays as it is.
	recorded string
}

// IsClean reports whether the call ran to its end, with no signal of a failure.
func (o Outcome) IsClean() bool { return o.Ending == Returned || o.Ending == Exited && o.ExitCode == 0 }

// IsFailure reports whether there was a signal of one.
func (o Outcome) IsFailure() bool { return o.Ending == Failed || o.Ending == Exited && o.ExitCode != 0 }

// String words the outcome for a stub or the log: "exit 1: expected 4, got 5".
func (o Outcome) String() string {
	if o.recorded != "" {
		return o.recorded
	}
	text := endingWords[o.Ending]
	if o.Ending == Exited {
		text += " " + strconv.Itoa(o.ExitCode)
	}
	if o.Handle != "" {
		text += " (" + o.Handle + ")"
	}
	if o.Quote != "" {
		text += ": " + o.Quote
	}
	return text
}

// earlierWords are how stubs of format versions 1 and 2 worded the endings that now have other words.
var earlierWords = map[string]Ending{"FAILED": Failed, "NOT RUN": NotRun}

// recordedOutcome is the outcome in a stub, whose result is gone. Only the word for the ending is read back.
func recordedOutcome(text string) Outcome {
	// Format version 1 did not mask secrets.
	o := Outcome{recorded: secrets.Mask(text)}
	word, quote, _ := strings.Cut(o.recorded, ": ")
	o.Ending = earlierWords[word]
	o.Quote = quote
	for ending, start := range endingWords {
		if rest, found := strings.CutPrefix(word, start); found {
			o.Ending = Ending(ending)
			code, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			o.ExitCode, _ = strconv.Atoi(code) // only an exit has one
		}
	}
	return o
}
