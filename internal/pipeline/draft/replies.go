package draft

import (
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/record"
)

// reportTokens is the room held for the assistant's reports. They are written last, into just that room.
func (q quoted) reportTokens() int { return min(q.reports, q.maxReports) }

// ShrinkReports gives up so many tokens of the room for the assistant's reports.
func (d *Draft) ShrinkReports(tokens int) {
	d.state.quoted.maxReports = max(0, d.state.quoted.reportTokens()-tokens)
}

// dropReplies stops quoting the replies and reports that have left so far, because a summary now stands for them.
func (d *Draft) dropReplies() {
	summarized := make([]bool, len(d.session.Passages))
	for i, passage := range d.session.Passages {
		summarized[i] = passage.Source.IsAssistants() && hasLeft(passage) && !d.costs.standing[i]
	}
	q := &d.state.quoted
	q.summarizedReplies = summarized
	q.replies = 0
	q.reports = 0
}

func (d *Draft) isSummarizedReply(passage int) bool {
	summarized := d.state.quoted.summarizedReplies
	return summarized != nil && summarized[passage]
}

// fitReports decides the text of each report that has left.
func (d *Draft) fitReports() {
	var places []int
	var texts []string
	for i, passage := range d.session.Passages {
		if passage.Source == notes.Report && hasLeft(passage) && !d.isSummarizedReply(i) {
			places = append(places, i)
			texts = append(texts, passage.Text)
		}
	}
	q := &d.state.quoted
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
