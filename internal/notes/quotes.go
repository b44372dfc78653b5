package notes

import (
	"strconv"
	"strings"
)

const (
	messagesHeading = "## Earlier Turns (a record, oldest first: the user's messages verbatim, and what you replied. " +
		"Your reports' calls have been removed, and old reports may be too. Any later request takes precedence.)"
	// version1Heading stood over the user's messages in format version 1.
	version1Heading     = "## Earlier User Messages (verbatim, oldest first; any later request takes precedence)"
	instructionsHeading = "## Standing Instructions (verbatim, oldest first; still in force unless a later one differs)"
	omittedPrefix       = "Earlier user messages that only the summary covers: "
)

// Source is where quoted text came from. The handoff says so, because text from
// a tool's result must not gain the authority of a message by being moved.
type Source uint8

// The sources.
const (
	Message Source = iota
	MessageInResult
	Instruction
	InstructionInResult
	// Reply is the assistant's part in a conversation, which only a summary may shorten.
	Reply
	// Report is what the assistant said of its calls at the end of a turn.
	Report
	// ApprovedPlan is a plan that the assistant put before the user with a tool, and that the user approved.
	ApprovedPlan
)

var quoteTags = [...]struct{ open, end string }{
	Message:             {"<earlier_message>", "</earlier_message>"},
	MessageInResult:     {`<earlier_message found_in="tool result">`, "</earlier_message>"},
	Instruction:         {"<standing_instruction>", "</standing_instruction>"},
	InstructionInResult: {`<standing_instruction found_in="tool result">`, "</standing_instruction>"},
	Reply:               {"<you_replied>", "</you_replied>"},
	Report:              {"<you_reported>", "</you_reported>"},
	ApprovedPlan:        {"<approved_plan>", "</approved_plan>"},
}

// IsInstruction reports whether the text is an agent's injection and not the user's words.
func (s Source) IsInstruction() bool { return s == Instruction || s == InstructionInResult }

// IsUsers reports whether a person wrote the text.
func (s Source) IsUsers() bool { return s == Message || s == MessageInResult }

// IsAssistants reports whether the model wrote the text.
func (s Source) IsAssistants() bool { return s == Reply || s == Report }

// Quote is text that the handoff carries word for word. Only a report may be shortened.
type Quote struct {
	Source Source
	Text   string
}

func (q Quote) String() string { return string(q.Append(nil)) }

// Append appends the quote between its tags.
func (q Quote) Append(text []byte) []byte {
	tags := quoteTags[q.Source]
	for _, piece := range [...]string{tags.open, "\n", IndentFrames(q.Text), "\n", tags.end} {
		text = append(text, piece...)
	}
	return text
}

// Quotes is the part of the handoff that is word for word.
type Quotes struct {
	// Items are oldest first.
	Items []Quote
	// Omitted counts the user's messages that there was no room for.
	Omitted int
}

// QuoteHeadings is the most text that [Quotes] writes beside the instructions, and beside the messages.
func QuoteHeadings() (instructions, messages string) {
	return instructionsHeading, messagesHeading + "\n" + omittedPrefix + "100000"
}

// sections returns the instructions and the messages, each "" if there are none.
func (q Quotes) sections() (instructions, messages string) {
	var instructionLines, messageLines []string
	for _, quote := range q.Items {
		tags := quoteTags[quote.Source]
		if quote.Source.IsInstruction() {
			instructionLines = append(instructionLines, tags.open, IndentFrames(quote.Text), tags.end)
		} else {
			messageLines = append(messageLines, tags.open, IndentFrames(quote.Text), tags.end)
		}
	}
	if q.Omitted > 0 {
		messageLines = append(messageLines, omittedPrefix+strconv.Itoa(q.Omitted))
	}
	return section(instructionsHeading, instructionLines), section(messagesHeading, messageLines)
}

// cutQuotes takes both sections out of a handoff's body.
func cutQuotes(body string) (quotes Quotes, rest string) {
	for _, heading := range []string{instructionsHeading, messagesHeading, version1Heading} {
		if at := indexLine(body, heading, 0); at >= 0 {
			body = body[:at] + quotes.read(body[at+len(heading):])
		}
	}
	return quotes, body
}

// read takes quotes off the front of text, and returns the rest.
func (q *Quotes) read(text string) string {
	for found := true; found; {
		found = false
		for source, tags := range quoteTags {
			if inner, opens := strings.CutPrefix(text, "\n"+tags.open+"\n"); opens {
				inner, text, _ = strings.Cut(inner, "\n"+tags.end)
				q.Items = append(q.Items, Quote{Source(source), inner})
				found = true
			}
		}
	}
	if line, opens := strings.CutPrefix(text, "\n"+omittedPrefix); opens {
		count, _, _ := strings.Cut(line, "\n")
		q.Omitted, _ = strconv.Atoi(count) // a spoilt count is none
		return line[len(count):]
	}
	return text
}
