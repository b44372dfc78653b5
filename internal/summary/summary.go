// Package summary is the contract between the pipeline, which asks for a
// summary, and the model client, which writes one. Neither imports the other.
package summary

import "context"

// Summarizer writes the summary that replaces old turns.
type Summarizer interface {
	// Summarize returns a whole summary or an error, never a part. Its error should
	// be an *events.Failure. It reports what it spent in either case.
	Summarize(context.Context, Request) (Response, error)
}

// Request is what a summary is made from.
type Request struct {
	// Previous is the summary to update, if there is one.
	Previous string
	// Kept names its sections that are carried forward as they are, and that the new summary only adds to.
	Kept []string
	// Turns are the turns to replace, as text, oldest first.
	Turns []string
	// Tail is a glimpse of the turns that follow them and stay. It is not to be summarized,
	// and only shows which next steps have been taken since.
	Tail string
	// HasRequest is false when no person asked for anything anywhere in the transcript.
	HasRequest bool
	// Focus is a topic to keep in the most detail.
	Focus string
	// Budget is the most tokens that the summary may have.
	Budget int
}

// Response is a summarizer's text, and what it cost.
type Response struct {
	Text                             string
	Calls, InputTokens, OutputTokens int
}
