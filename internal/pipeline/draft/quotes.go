package draft

import (
	"slices"

	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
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

// Quotes is the running size of the handoff's quotes. A copy of it is a checkpoint.
type Quotes struct {
	session *analysis.Session
	now     *transcript.View
	costs   quoteCosts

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

func newQuotes(s *analysis.Session, now *transcript.View, limits Limits) Quotes {
	q := Quotes{session: s, now: now, costs: costsOf(s, limits.Standing), maxReports: limits.Reports}
	q.add(slices.DeleteFunc(slices.Clone(s.Passages), func(p analysis.Passage) bool { return !q.hasLeft(p) }))
	return q
}

func (q *Quotes) add(passages []analysis.Passage) {
	for _, passage := range passages {
		switch cost := q.costs.tokens[passage.Index]; {
		case passage.Source.IsInstruction():
			q.instructions += cost
		case q.costs.standing[passage.Index]:
			q.standingWords += cost
		case passage.Source == notes.Reply:
			q.replies += cost
		case passage.Source == notes.Report:
			q.reports += cost
		default:
			q.otherWords += cost
		}
	}
}

var instructionsOverhead, messagesOverhead = func() (int, int) {
	instructions, messages := notes.QuoteHeadings()
	return tokens.Estimate(instructions) + separatorTokens, tokens.Estimate(messages) + separatorTokens
}()

func (q *Quotes) tokens() int {
	turns := q.standingWords + q.otherWords + q.replies + q.reportTokens()
	total := q.instructions + turns
	if q.instructions > 0 {
		total += instructionsOverhead
	}
	if turns > 0 || q.hasOmitted() {
		total += messagesOverhead
	}
	return total
}

func (q *Quotes) hasOmitted() bool {
	return q.omitted != nil || q.session.Previous.Quotes.Omitted > 0
}

func (q *Quotes) hasLeft(passage analysis.Passage) bool {
	return passage.Block == nil || q.now.Removed(passage.Block)
}

func (q *Quotes) items() notes.Quotes {
	quotes := notes.Quotes{Omitted: q.session.Previous.Quotes.Omitted}
	omitted := q.omitted
	for i, passage := range q.session.Passages {
		switch {
		case !q.hasLeft(passage), q.isSummarizedReply(i):
		case passage.Source == notes.Report:
			if text := q.fittedReports[i]; text != "" {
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

// choose takes, newest first, the user's ordinary messages that fit in the room.
// It returns their size, and marks for the others, or nil if all fit.
func (q *Quotes) choose(room int) (size int, omitted []bool) {
	for i, passage := range slices.Backward(q.session.Passages) {
		switch {
		case !q.hasLeft(passage), q.costs.standing[i], passage.Source.IsAssistants():
		case size+q.costs.tokens[i] <= room:
			size += q.costs.tokens[i]
		default:
			if omitted == nil {
				omitted = make([]bool, len(q.session.Passages))
			}
			omitted[i] = true
		}
	}
	return size, omitted
}

// Optional is the part of the size that a summary may stand in for: the user's ordinary
// earlier messages, and the assistant's replies.
func (q *Quotes) Optional() int {
	return q.otherWords + q.replies + q.reportTokens()
}

// OptionalWithin is how much of a room the user's ordinary messages would take.
func (q *Quotes) OptionalWithin(room int) int {
	size, _ := q.choose(room)
	return size
}

// Omitted reports whether only the summary covers a passage.
func (q *Quotes) Omitted(passage analysis.Passage) bool {
	omitted := q.omitted
	return omitted != nil && omitted[passage.Index] || q.isSummarizedReply(passage.Index)
}

// limitWords quotes only those of the user's ordinary messages that fit in the room.
func (q *Quotes) limitWords(room int) { q.otherWords, q.omitted = q.choose(room) }
