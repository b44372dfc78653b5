package draft

import (
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/record"
)

// reportTokens is the room held for the assistant's reports. They are written last, into just that room.
func (q *Quotes) reportTokens() int { return min(q.reports, q.maxReports) }

// ShrinkReports gives up so many tokens of the room for the assistant's reports.
func (q *Quotes) ShrinkReports(tokens int) {
	q.maxReports = max(0, q.reportTokens()-tokens)
}

// dropReplies stops quoting the replies and reports that have left so far, because a summary now stands for them.
func (q *Quotes) dropReplies() {
	q.omitted = make([]bool, len(q.session.Passages))
	for i, passage := range q.session.Passages {
		q.omitted[i] = passage.Source.IsAssistants() && q.hasLeft(passage) && !q.standing[i]
	}
	q.replies = 0
	q.reports = 0
}

// fitReports decides the text of each report that has left.
func (q *Quotes) fitReports() {
	var places []int
	var texts []string
	for i, passage := range q.session.Passages {
		if passage.Source == notes.Report && q.hasLeft(passage) && !q.Omitted(passage) {
			places = append(places, i)
			texts = append(texts, passage.Text)
		}
	}
	q.fittedReports = make(map[int]string, len(places))
	size := 0
	for i, text := range record.FitReports(texts, q.reportTokens()) {
		if text != "" {
			q.fittedReports[places[i]] = text
			size += record.QuoteTokens(notes.Quote{Source: notes.Report, Text: text})
		}
	}
	q.reports = size
}
