package pipeline

import (
	"math"
	"slices"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/secrets"
	"github.com/compactd/compactd/internal/summary"
	"github.com/compactd/compactd/internal/transcript"
)

// minSummary is the smallest summary that is worth a call.
const minSummary = 16

// overshoot is how many times the tokens asked for a summary may take. A model
// is given its limit in words, and a path can be one word of a dozen tokens.
const overshoot = 3

// asked is the size that a model is asked for: a summary within it is never cut.
func (p summaryPlan) asked() int { return max(minSummary, (p.maxTokens-p.settled.Tokens())/overshoot) }

// summaryPlan says which rounds a summary replaces, and how many tokens it may have.
type summaryPlan struct {
	cut    draft.Cut
	tokens int
	// maxTokens is where a longer one is cut.
	maxTokens int
	// quotes is the room that the user's ordinary messages have for certain.
	quotes int
	// settled is what is carried forward of the earlier summary. It counts towards maxTokens.
	settled summary.Settled
	// omitsWords is true if there is no room to quote all of the user's messages.
	omitsWords bool
}

// planSummary tries the cut and rolls it back. It fails if no summary could make the draft fit.
func planSummary(s *analysis.Session, d *draft.Draft, b budget) (summaryPlan, *events.Failure) {
	if b.fixed > b.threshold {
		return summaryPlan{}, events.Fail(events.SystemPromptTooLarge,
			"the system prompt, tools and overhead alone are %d tokens, above the threshold of %d; "+
				"shorten them or raise the threshold", b.scale.Corrected(b.fixed), b.statedThreshold)
	}
	rollBack := d.Checkpoint()
	defer rollBack()
	roomBelow := func(limit int) int { return limit - d.Size() + d.Quotes().Optional() - d.SectionOverhead() }

	plan := summaryPlan{tokens: max(minSummary, b.share(summaryShare))}
	plan.cut = tryCut(s, d, withLastCall(s, b.tail), b.threshold-plan.tokens)
	room := roomBelow(b.threshold)
	tailMustShrink := room < plan.tokens/2
	if tailMustShrink {
		shrinkTail(s, d, b, 0)
		for _, skill := range s.Skills {
			giveUpSkill(s, d, skill)
		}
		room = roomBelow(b.threshold) / 2
	}
	// However little room there is, the user's words get up to half of it.
	plan.quotes = d.Quotes().OptionalWithin(min(plan.tokens, room/2, room-minSummary))
	room -= plan.quotes
	plan.tokens = min(plan.tokens, room)
	if plan.tokens < minSummary || !removesAnything(s, plan.cut) {
		return summaryPlan{}, b.irreducible()
	}
	plan.maxTokens = min(overshoot*plan.tokens, room)
	plan.settled = summary.SettledIn(secrets.Mask(s.Previous.Summary), plan.maxTokens/overshoot)
	// The user's words come first, as far as they fit.
	roomForSkills := roomBelow(b.halfway()) - plan.tokens
	allWords := d.Quotes().OptionalWithin(math.MaxInt)
	plan.omitsWords = d.Quotes().OptionalWithin(max(roomForSkills, plan.quotes)) < allWords
	roomForSkills -= d.Quotes().OptionalWithin(roomForSkills)
	// The working set does not take the output past the goal, as skills may.
	roomForWork := roomForSkills - (b.halfway() - b.summarized.goal)
	rollBack()
	if !tailMustShrink {
		roomForWork -= spareSkills(s, d, &plan.cut, roomForSkills)
		spareWorkingSet(s, d, b.summarized.working, &plan.cut, roomForWork)
	}
	return plan, nil
}

// tryCut removes the rounds before the tail, and then more until the draft is within the limit.
func tryCut(s *analysis.Session, d *draft.Draft, tail, limit int) draft.Cut {
	last := s.OpenRound()
	cut := draft.Cut{Before: tail, Spared: roundsThatMustStay(s, d, tail)}
	d.RemoveRounds(cut, 0)
	for cut.Before < last && !d.Fits(limit+d.Quotes().Optional()-d.SectionOverhead()) {
		cut.Before++
		d.RemoveRounds(cut, cut.Before-1)
	}
	// A report does not stay without the calls that it tells of.
	from := cut.Before
	cut.Before = endOfReports(s, from)
	d.RemoveRounds(cut, from)
	// A launched skill's body may be a row of its own, and stays with its call.
	for cut.Before > 0 && s.Of(s.Round(cut.Before)[0]).Skill != nil {
		cut.Before--
	}
	return cut
}

// endOfReports returns the round after the reports that follow a cut, and after any notices
// between them. It returns the cut if no report follows. The last round always stays.
func endOfReports(s *analysis.Session, cut int) int {
	for round := cut; round < s.LastRound(); round++ {
		if s.IsReport(round) {
			cut = round + 1
		} else if s.RoleOf(round) == transcript.RoleAssistant {
			break
		}
	}
	return cut
}

// withLastCall extends the tail to the last call if the transcript ends with a report, which cannot leave.
func withLastCall(s *analysis.Session, tail int) int {
	if !s.IsReport(s.LastRound()) {
		return tail
	}
	for round := s.LastRound(); round >= 0 && s.FirstRow(round) >= s.Transcript.Start; round-- {
		if s.HasCall(round) {
			return min(tail, round)
		}
	}
	return tail
}

// spareSkills lets protected skills cross the summary whole, the newest first, as far as there is room.
// It returns the room that they take.
func spareSkills(s *analysis.Session, d *draft.Draft, cut *draft.Cut, room int) (taken int) {
	for _, skill := range slices.Backward(s.Skills) {
		if first, last, found := roundsOfSkill(s, skill); found && last < cut.Before {
			taken += spare(s, d, cut, room-taken, slices.Compact([]int{first, last}))
		}
	}
	return taken
}

// spareWorkingSet does the same for the working set, the most valuable first. It stops at the first
// call that cannot stay, since those after it may be older texts that must not stay without it.
func spareWorkingSet(s *analysis.Session, d *draft.Draft, working workingSet, cut *draft.Cut, room int) {
	for _, call := range working.calls {
		round := s.RoundOf(call.Block.Row)
		if round >= cut.Before || cut.Spared[round] || d.Now.Removed(call.Block) {
			continue
		}
		taken := spare(s, d, cut, room, []int{round})
		if taken == 0 {
			return
		}
		room -= taken
	}
}

// spare keeps rounds out of a cut if they may stay and fit in the room. It returns their size, or else 0.
func spare(s *analysis.Session, d *draft.Draft, cut *draft.Cut, room int, rounds []int) (size int) {
	if slices.ContainsFunc(rounds, func(round int) bool { return !mayBeSpared(s, round) }) {
		return 0
	}
	// A user message at the start of the tail would follow a spared result, which some servers
	// refuse. So the assistant's round before it stays too.
	needsBridge := s.Transcript.Traits().RefusesUserAfterResult && s.RoleOf(cut.Before) == transcript.RoleUser
	if needsBridge {
		rounds = append(rounds, cut.Before-1)
	}
	for _, round := range rounds {
		size += roundTokens(s, d, round)
	}
	if size > room {
		return 0
	}
	for _, round := range rounds {
		cut.Spared[round] = true
	}
	if needsBridge {
		cut.Before--
	}
	return size
}

func removesAnything(s *analysis.Session, cut draft.Cut) bool {
	return s.Previous.Summary != "" || slices.ContainsFunc(s.Transcript.Blocks, func(b *transcript.Block) bool {
		return b.Row.Index < s.FirstRow(cut.Before) && !draft.SurvivesSummary(s, b)
	})
}
