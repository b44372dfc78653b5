package pipeline

import (
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// Shares of the target, in percent.
const (
	tailShare    = 40
	summaryShare = 20
	listsShare   = 15
	quotesShare  = 10
)

// budget holds the sizes that steer a job.
type budget struct {
	scale
	threshold, target int
	// tail is the first group of the protected tail.
	tail int
	// excess is what relieve_tail is bound to cut from an oversized last group.
	// The pre-pass counts it as gone, so that it does not strip the whole history in vain.
	excess int
}

func (b *budget) share(percent int) int { return max(0, b.target) * percent / 100 }

func (j *job) planBudget() {
	j.threshold, j.target = j.allowed(j.request.Threshold), j.allowed(j.request.EffectiveTarget())
	if j.target <= 0 {
		j.target = j.threshold / 2 // the overhead alone exceeds the target
	}
	j.summary, j.quotes = j.previous.Summary, j.previous.Quotes
	if earlier := j.previous.Lists.String(); earlier != "" {
		j.reserve(tokens.Estimate(earlier) + minLists)
	}
	for _, entry := range j.previous.Lists.Entries {
		if entry.Names = nil; entry.Section == notes.Actions {
			j.receipts += j.entryTokens(entry)
		}
	}

	last := len(j.t.Groups) - 1
	j.tail = last
	for size := j.groupTokens(last); j.tail > 0 && j.t.Groups[j.tail-1].From >= j.t.Start; j.tail-- {
		if size += j.groupTokens(j.tail - 1); size > j.share(tailShare) {
			break
		}
	}
	if j.fixedTokens()+j.requestTokens()+j.groupTokens(last)+j.share(summaryShare)/2 > j.threshold {
		j.excess = max(0, sumTokens(j.lastOutputs())-j.share(tailShare))
	}
}

func (j *job) reachedTarget() bool { return j.fits(j.target + j.excess) }

// fits reports whether the output, notes included, would be within the limit.
func (j *job) fits(limit int) bool {
	j.dropUnboundThinking()
	// Losing a skill only lengthens the notes, so a stale measure can already say no.
	return j.t.Tokens()+j.reserved+j.notesTokens <= limit && j.size() <= limit
}

// size is an upper bound on the output's estimate.
func (j *job) size() int {
	if !j.notesMeasured {
		j.measureNotes()
	}
	j.dropUnboundThinking()
	return j.t.Tokens() + j.reserved + j.notesTokens
}

// checkpoint returns a function that undoes all later edits.
func (j *job) checkpoint() (undo func()) {
	undoEdits, draft := j.t.Checkpoint(), j.draft
	return func() {
		undoEdits()
		j.draft = draft
	}
}

// tailRow is the first row of the protected tail.
func (j *job) tailRow() int { return j.t.Groups[j.tail].From }

func (j *job) group(i int) []*transcript.Block { return j.t.BlocksOf(j.t.Groups[i]) }

func (j *job) groupTokens(i int) int {
	g := j.t.Groups[i]
	return sumTokens(j.group(i)) + (g.To-g.From)*transcript.RowTokens
}

// fixedTokens is the system prompt and the tools, which nothing may shorten.
func (j *job) fixedTokens() int {
	total := j.t.ToolTokens()
	for _, b := range j.t.Blocks {
		if b.Row.Role == transcript.RoleSystem {
			total += b.Tokens()
		}
	}
	return total
}

// requestTokens is the latest request, unless it is in the last group.
func (j *job) requestTokens() int {
	total := 0
	if j.latest != nil && j.latest.Index < j.t.Groups[len(j.t.Groups)-1].From {
		for _, b := range j.latest.Blocks {
			if j.items[b.Index].class == words {
				total += b.Tokens()
			}
		}
	}
	return total
}

func sumTokens(blocks []*transcript.Block) int {
	total := 0
	for _, b := range blocks {
		total += b.Tokens()
	}
	return total
}
