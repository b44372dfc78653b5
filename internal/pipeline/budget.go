package pipeline

import (
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// Shares of the target, in percent.
const (
	summaryShare = 20
	logShare     = 12
	// lastOutputShare is what an oversized last result is cut to.
	lastOutputShare = 40
)

// Shares of the free room, which is the target less what must stay, in percent. The working set gets the rest.
const (
	logShareOfFree     = 25
	reportsShareOfFree = 8
	tailShareOfFree    = 20
)

// leastLog is the room, in tokens, that the log needs for a few actions and failures.
const leastLog = 400

// budget holds the limits that steer the phases, as uncorrected estimates. It never changes.
type budget struct {
	threshold, target int
	// fixed is the system prompt and the tools, which nothing may shorten.
	fixed int
	// goal is where the pre-pass stops. It is the target, unless what must stay leaves too little of that.
	goal int
	// summarized is the goal and the working set of an output that has a summary.
	summarized struct {
		goal    int
		working workingSet
	}
	// log and reports are the room for those parts of the handoff.
	log, reports int
	working      workingSet
	// tail is the first round of the protected tail.
	tail int
	// excess is what relieve_tail is bound to cut from an oversized last round.
	// The pre-pass counts it as gone, so that it does not strip the whole history in vain.
	excess int

	scale draft.Scale
	// statedThreshold is the request's own number, for messages.
	statedThreshold int
}

func budgetFor(s *analysis.Session, request *events.Request, scale draft.Scale, hasModel bool) budget {
	b := budget{
		threshold:       scale.Allowed(request.Threshold),
		target:          scale.Allowed(request.EffectiveTarget()),
		fixed:           fixedTokens(s),
		scale:           scale,
		statedThreshold: request.Threshold,
	}
	if b.target <= 0 {
		b.target = b.threshold / 2 // the overhead alone exceeds the target
	}
	kept := b.fixed + keptTokens(s)
	b.divide(s, kept)
	withSummary := b
	// If there is so much talk that a summary will replace it, the working set can have its room.
	if hasModel && kept > b.threshold {
		withSummary.divide(s, kept-max(0, sizeOf(s, notes.Reply)-b.share(summaryShare)))
	}
	b.summarized.goal, b.summarized.working = withSummary.goal, withSummary.working
	mustStay := b.fixed + requestTokens(s) + unreadTokens(s)
	if mustStay+b.share(summaryShare)/2 > b.threshold {
		b.excess = max(0, transcript.SumTokens(lastOutputs(s))-b.share(lastOutputShare))
	}
	return b
}

// divide shares out what is left of the target once all that the pre-pass must keep is counted.
func (b *budget) divide(s *analysis.Session, kept int) {
	// An agent with no recent history cannot work, so some room is made even if that misses the target.
	least := min((b.threshold-kept)/5, b.target/3)
	free := max(b.target-kept, least, 0)
	b.goal = max(b.target, min(kept+free, b.threshold))
	b.log = min(max(free*logShareOfFree/100, b.share(logShare)/2), b.share(logShare))
	b.log = max(b.log, min(leastLog, b.target/4))
	b.reports = free * reportsShareOfFree / 100
	b.tail = tailStart(s, free*tailShareOfFree/100)
	room := free - b.log - min(b.reports, sizeOf(s, notes.Report))
	for round := b.tail; round < s.Rounds(); round++ {
		room -= s.RoundTokens(round)
	}
	b.working = chooseWorkingSet(s, b.tail, room)
}

// keptTokens is about what only a summary can shorten: instructions, conversation and protected skills.
func keptTokens(s *analysis.Session) int {
	total := tokens.Estimate(s.Previous.Summary)
	for _, passage := range s.Passages {
		if passage.Source != notes.Report {
			total += record.QuoteTokens(passage.Quote)
		}
	}
	for _, b := range s.Transcript.Blocks {
		meaning := s.Of(b)
		isProtected := meaning.Class == analysis.SkillBody && meaning.Skill.Protection != ""
		isAttachment := meaning.Class == analysis.UserWords && len(s.PassagesIn(b)) == 0
		if isProtected || isAttachment || meaning.HoldsProtectedSkill && meaning.Class == analysis.Output {
			total += b.Tokens()
		}
	}
	return total
}

func sizeOf(s *analysis.Session, source notes.Source) int {
	total := 0
	for _, passage := range s.Passages {
		if passage.Source == source {
			total += tokens.Estimate(passage.Text)
		}
	}
	return total
}

func (b budget) share(percent int) int { return b.target * percent / 100 }

// halfway is how far past the target an output may go for the sake of the user's words and
// protected skills. Any closer to the threshold, and the next turn would compact again.
func (b budget) halfway() int { return (max(b.target, b.fixed) + b.threshold) / 2 }

func (b budget) draftLimits(s *analysis.Session) draft.Limits {
	// The last quarter is for the summary and the last round.
	free := b.threshold - b.fixed - requestTokens(s)
	return draft.Limits{Log: b.log, Reports: b.reports, Standing: free * 3 / 4}
}

// prePassLimit is the size at which the pre-pass stops.
func (b budget) prePassLimit() int { return b.goal + b.excess }

func (b budget) irreducible() *events.Failure {
	return events.Fail(events.Irreducible,
		"what must be kept (the system prompt, standing instructions, the latest request, the last call, todos "+
			"and skill markers) leaves no room under the threshold of %d; raise the threshold", b.statedThreshold)
}

// tailStart returns the first of the newest rounds that fit in the room.
// Those that the model has not seen always count.
func tailStart(s *analysis.Session, room int) int {
	tail := s.OpenRound()
	room -= unreadTokens(s)
	for tail > 0 && s.FirstRow(tail-1) >= s.Transcript.Start {
		room -= s.RoundTokens(tail - 1)
		if room < 0 {
			break
		}
		tail--
	}
	return tail
}

func fixedTokens(s *analysis.Session) int {
	total := s.Transcript.ToolTokens()
	for _, b := range s.Transcript.Blocks {
		if b.Row.Role == transcript.RoleSystem && !s.Of(b).Outdated {
			total += b.Tokens()
		}
	}
	return total
}

// unreadTokens is the size of the rounds that the model has not seen whole.
func unreadTokens(s *analysis.Session) int {
	total := 0
	for round := s.OpenRound(); round <= s.LastRound(); round++ {
		total += s.RoundTokens(round)
	}
	return total
}

// requestTokens is the latest request with its attachments, as far as the model has seen them.
func requestTokens(s *analysis.Session) int {
	total := 0
	for _, b := range s.Transcript.Blocks[:s.Round(s.OpenRound())[0].Index] {
		if s.Of(b).InRequest {
			total += b.Tokens()
		}
	}
	return total
}
