package record

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/scratch"
	"github.com/compactd/compactd/internal/tokens"
)

// QuoteTokens is what a quote takes in the handoff.
func QuoteTokens(quote notes.Quote) int {
	var text []byte
	defer scratch.Lend(&text)()
	text = quote.Append(text)
	return tokens.Estimate(text) + 1
}

// FitReports fits the assistant's reports, oldest first, into room tokens. The newest stay
// whole, older ones keep their opening, and the oldest come back as "" if even that does not fit.
func FitReports(reports []string, room int) []string {
	const (
		openingTokens = 60
		// The openings of older reports get at most this share of the room, in percent.
		openingsShare = 40
	)
	cost := func(text string) int { return QuoteTokens(notes.Quote{Source: notes.Report, Text: text}) }
	// older[i] is what the openings of the reports before i take.
	older := make([]int, len(reports)+1)
	for i, report := range reports {
		older[i+1] = older[i] + cost(tokens.Prefix(report, openingTokens))
	}
	forOpenings := room * openingsShare / 100

	fitted := make([]string, len(reports))
	isNewest := true
	for i, report := range slices.Backward(reports) {
		allowed := openingTokens + cost("")
		if isNewest {
			allowed = max(allowed, room-min(older[i], forOpenings))
		}
		allowed = min(allowed, room)
		if cost(report) > allowed {
			report = shorten(report, allowed-cost(""))
			isNewest = false
		}
		if report == "" || cost(report) > room {
			break
		}
		fitted[i] = report
		room -= cost(report)
	}
	return fitted
}

// shorten returns the start of a text within a limit, ending at a line or a sentence where that loses little.
func shorten(text string, limit int) string {
	const (
		mark        = " […]"
		markTokens  = 6
		leastUseful = 12
	)
	if limit < leastUseful+markTokens {
		return ""
	}
	start := tokens.Prefix(strings.TrimSuffix(text, mark), limit-markTokens)
	for _, boundary := range []string{"\n", ". ", " "} {
		if end := strings.LastIndex(start, boundary); end > len(start)/2 {
			start = start[:end+1]
			break
		}
	}
	return strings.TrimSpace(start) + mark
}
