package draft

import (
	"slices"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/tokens"
)

// The handoff quotes each passage whose block has gone. There can be thousands,
// so their size is added up as blocks go, and not measured with the other notes.

// quoteCosts is what each of a session's passages takes in the handoff. It never changes.
type quoteCosts struct {
	tokens []int
	// standing marks the passages that no summary may omit.
	standing []bool
}

// costsOf takes the user's standing words for ordinary ones once they pass maxStanding
// tokens: a first request that fills the window has to be summarized after all.
func costsOf(s *analysis.Session, maxStanding int) quoteCosts {
	costs := quoteCosts{tokens: make([]int, len(s.Passages)), standing: make([]bool, len(s.Passages))}
	for i, passage := range s.Passages {
		costs.tokens[i] = record.QuoteTokens(passage.Quote)
		if passage.Source.IsInstruction() {
			costs.standing[i] = true
			maxStanding -= costs.tokens[i]
		}
	}
	admit := func(passage analysis.Passage) {
		if i := passage.Index; passage.Standing && !costs.standing[i] && costs.tokens[i] <= maxStanding {
			costs.standing[i] = true
			maxStanding -= costs.tokens[i]
		}
	}
	// A plan that is being carried out comes before the user's older words.
	for _, passage := range s.Passages {
		if !passage.Source.IsUsers() {
			admit(passage)
		}
	}
	for _, passage := range s.Passages {
		admit(passage)
	}
	return costs
}

// quoted is the running size of the handoff's quotes.
type quoted struct {
	instructions, standingWords, otherWords, replies int
	// reports is their size if all stayed whole. They are shortened to maxReports.
	reports, maxReports int
	// summarizedReplies marks the assistant's passages that a summary stands for. It is replaced whole too.
	summarizedReplies []bool
	// fittedReports holds the text of each report by its passage, once the draft is finished.
	fittedReports map[int]string
	// omitted marks the passages that only the summary covers. It is replaced whole, so a checkpoint can share it.
	omitted []bool
}

func (d *Draft) addQuotes(passages []analysis.Passage) {
	for _, passage := range passages {
		switch cost := d.costs.tokens[passage.Index]; {
		case passage.Source.IsInstruction():
			d.state.quoted.instructions += cost
		case d.costs.standing[passage.Index]:
			d.state.quoted.standingWords += cost
		case passage.Source == notes.Reply:
			d.state.quoted.replies += cost
		case passage.Source == notes.Report:
			d.state.quoted.reports += cost
		default:
			d.state.quoted.otherWords += cost
		}
	}
}

var instructionsOverhead, messagesOverhead = func() (int, int) {
	instructions, messages := notes.QuoteHeadings()
	return tokens.Estimate(instructions) + separatorTokens, tokens.Estimate(messages) + separatorTokens
}()

func (d *Draft) quoteTokens() int {
	q := d.state.quoted
	turns := q.standingWords + q.otherWords + q.replies + q.reportTokens()
	total := q.instructions + turns
	if q.instructions > 0 {
		total += instructionsOverhead
	}
	if turns > 0 || d.hasOmitted() {
		total += messagesOverhead
	}
	return total
}

func (d *Draft) hasOmitted() bool {
	return d.state.quoted.omitted != nil || d.session.Previous.Quotes.Omitted > 0
}

func hasLeft(passage analysis.Passage) bool { return passage.Block == nil || passage.Block.Removed() }

func (d *Draft) quotes() notes.Quotes {
	quotes := notes.Quotes{Omitted: d.session.Previous.Quotes.Omitted}
	omitted := d.state.quoted.omitted
	for i, passage := range d.session.Passages {
		switch {
		case !hasLeft(passage), d.isSummarizedReply(i):
		case passage.Source == notes.Report:
			if text := d.state.quoted.fittedReports[i]; text != "" {
				quotes.Items = append(quotes.Items, notes.Quote{Source: notes.Report, Text: text})
			}
		case omitted != nil && omitted[i]:
			quotes.Omitted++
		default:
			quotes.Items = append(quotes.Items, passage.Quote)
		}
	}
	return quotes
}

// chooseQuotes takes, newest first, the user's ordinary messages that fit in the room.
// It returns their size, and marks for the others, or nil if all fit.
func (d *Draft) chooseQuotes(room int) (size int, omitted []bool) {
	for i, passage := range slices.Backward(d.session.Passages) {
		switch {
		case !hasLeft(passage), d.costs.standing[i], passage.Source.IsAssistants():
		case size+d.costs.tokens[i] <= room:
			size += d.costs.tokens[i]
		default:
			if omitted == nil {
				omitted = make([]bool, len(d.session.Passages))
			}
			omitted[i] = true
		}
	}
	return size, omitted
}

// OptionalQuotes is the part of the size that a summary may stand in for: the user's ordinary
// earlier messages, and the assistant's replies.
func (d *Draft) OptionalQuotes() int {
	q := d.state.quoted
	return q.otherWords + q.replies + q.reportTokens()
}

// OptionalQuotesWithin is how much of a room the user's ordinary messages would take.
func (d *Draft) OptionalQuotesWithin(room int) int {
	size, _ := d.chooseQuotes(room)
	return size
}

// Omitted reports whether only the summary covers a passage.
func (d *Draft) Omitted(passage analysis.Passage) bool {
	omitted := d.state.quoted.omitted
	return omitted != nil && omitted[passage.Index] || d.isSummarizedReply(passage.Index)
}
