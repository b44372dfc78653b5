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

// Quotes is the running size of the handoff's quotes. A copy of it is a checkpoint.
type Quotes struct {
	session *analysis.Session
	now     *transcript.View
	// costs is what each passage takes in the handoff, and standing marks those that no summary may omit.
	costs    []int
	standing []bool

	instructions, standingWords, otherWords, replies int
	// reports is their size if all stayed whole. They are shortened to maxReports.
	reports, maxReports int
	// fittedReports holds the text of each report by its passage, once the draft is finished.
	fittedReports map[int]string
	// omitted marks the passages that only the summary covers. Each summary starts anew, so a checkpoint can share it.
	omitted []bool
	// omitsWords is true if some of those are the user's.
	omitsWords bool
}

// newQuotes takes the user's standing words for ordinary ones once they pass
// their limit: a first request that fills the window has to be summarized after all.
func newQuotes(s *analysis.Session, now *transcript.View, limits Limits) Quotes {
	q := Quotes{session: s, now: now, maxReports: limits.Reports}
	q.costs = make([]int, len(s.Passages))
	q.standing = make([]bool, len(s.Passages))
	room := limits.Standing
	for i, passage := range s.Passages {
		q.costs[i] = record.QuoteTokens(passage.Quote)
		if passage.Source.IsInstruction() {
			q.standing[i] = true
			room -= q.costs[i]
		}
	}
	// A plan that is being carried out comes before the user's older words.
	for _, ofUser := range []bool{false, true} {
		for i, passage := range s.Passages {
			if passage.Source.IsUsers() == ofUser && passage.Standing && !q.standing[i] && q.costs[i] <= room {
				q.standing[i] = true
				room -= q.costs[i]
			}
		}
	}
	q.add(slices.DeleteFunc(slices.Clone(s.Passages), func(p analysis.Passage) bool { return !q.hasLeft(p) }))
	return q
}

func (q *Quotes) add(passages []analysis.Passage) {
	for _, passage := range passages {
		switch cost := q.costs[passage.Index]; {
		case passage.Source.IsInstruction():
			q.instructions += cost
		case q.standing[passage.Index]:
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
	if turns > 0 || q.omitsWords || q.session.Previous.Quotes.Omitted > 0 {
		total += messagesOverhead
	}
	return total
}

func (q *Quotes) hasLeft(passage analysis.Passage) bool {
	return passage.Block == nil || q.now.Removed(passage.Block)
}

func (q *Quotes) items() notes.Quotes {
	quotes := notes.Quotes{Omitted: q.session.Previous.Quotes.Omitted}
	for i, passage := range q.session.Passages {
		switch {
		case !q.hasLeft(passage), q.Omitted(passage) && passage.Source.IsAssistants():
		case passage.Source == notes.Report:
			if text := q.fittedReports[i]; text != "" {
				quotes.Items = append(quotes.Items, notes.Quote{Source: notes.Report, Text: text})
			}
		case q.Omitted(passage):
			quotes.Omitted++
		default:
			quotes.Items = append(quotes.Items, passage.Quote)
		}
	}
	return quotes
}

// choose takes, newest first, the user's ordinary messages that fit in the room.
// It returns their size, and the places of the others.
func (q *Quotes) choose(room int) (size int, omitted []int) {
	for i, passage := range slices.Backward(q.session.Passages) {
		switch {
		case !q.hasLeft(passage), q.standing[i], passage.Source.IsAssistants():
		case size+q.costs[i] <= room:
			size += q.costs[i]
		default:
			omitted = append(omitted, i)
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
	return q.omitted != nil && q.omitted[passage.Index]
}

// limitWords quotes only those of the user's ordinary messages that fit in the room. It follows [Quotes.dropReplies].
func (q *Quotes) limitWords(room int) {
	size, omitted := q.choose(room)
	q.otherWords = size
	q.omitsWords = len(omitted) > 0
	for _, i := range omitted {
		q.omitted[i] = true
	}
}
