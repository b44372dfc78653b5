package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// minSummary is the smallest summary that is worth a call.
const minSummary = 16

// summaryPlan says which turns a summary replaces, and how long it may be.
type summaryPlan struct {
	// cut is the first group that stays.
	cut int
	// spared groups lie before the cut and stay all the same.
	spared map[int]bool
	budget int
}

// planSummary tries the cut and undoes it. It returns why no summary would help, if none would.
func (j *job) planSummary() (summaryPlan, *events.Failure) {
	if fixed := j.fixedTokens(); fixed > j.threshold {
		return summaryPlan{}, events.Fail(events.SystemPromptTooLarge,
			"the system prompt, tools and overhead alone are %d tokens, above the threshold of %d; shorten them or raise the threshold",
			j.corrected(fixed), j.request.Threshold)
	}
	undo := j.checkpoint()
	defer undo()

	last := len(j.t.Groups) - 1
	plan := summaryPlan{cut: j.tail, spared: map[int]bool{}, budget: max(minSummary, j.share(summaryShare))}
	for i := range last {
		if j.opensSignedTurn(i) {
			plan.spared[i] = true
		}
	}
	j.removeTurns(plan, 0)
	for plan.cut < last && !j.fits(j.threshold-plan.budget-j.frameTokens()) {
		plan.cut++
		j.removeTurns(plan, plan.cut-1)
	}
	// A launched skill's body may be a row of its own, and stays with its call.
	for plan.cut > 0 && j.items[j.group(plan.cut)[0].Index].skill != nil {
		plan.cut--
	}

	room := j.threshold - j.size() - j.frameTokens()
	relieved := room < plan.budget/2
	if relieved {
		j.relieve(0)
		for _, s := range j.skills {
			j.pruneBulkySkill(s)
		}
		room = (j.threshold - j.size() - j.frameTokens()) / 2
	}
	if plan.budget = min(plan.budget, room); plan.budget < minSummary || !j.hasMaterial(plan) {
		return summaryPlan{}, j.irreducible()
	}
	// Halfway to the threshold, so that a skill is worth missing the target for, but not compacting every turn.
	spare := min(room, (j.target+j.threshold)/2-j.size()-j.frameTokens()) - plan.budget
	undo()
	if !relieved {
		j.spareSkills(&plan, spare)
	}
	return plan, nil
}

// spareSkills lets protected skills cross the summary whole, the newest first, as far as there is room.
func (j *job) spareSkills(plan *summaryPlan, room int) {
	// A user row straight after a spared result would be new, and some providers refuse it.
	cut := plan.cut
	if cut > 0 && j.group(cut)[0].Row.Role == transcript.RoleUser {
		cut--
		room -= j.groupTokens(cut)
	}
	spared := false
	for _, s := range slices.Backward(j.skills) {
		if s.protection == "" || len(s.bodies) == 0 {
			continue
		}
		body := s.bodies[len(s.bodies)-1]
		last := j.groupOf(body.Row)
		first := j.groupOf(s.loadedBy.Row)
		size := 0
		for i := first; i <= last; i++ {
			size += j.groupTokens(i)
		}
		// An old slash command would become the latest request if it stayed.
		if last < plan.cut && s.loadedBy.Kind == transcript.Call && last-first <= 1 && size <= room && !j.holdsWords(first, last) {
			plan.spared[first], plan.spared[last], room, spared = true, true, room-size, true
		}
	}
	if spared {
		plan.cut = cut
	}
}

func (j *job) groupOf(row *transcript.Row) int {
	at, _ := slices.BinarySearchFunc(j.t.Groups, row.Index+1, func(g transcript.Group, to int) int { return g.To - to })
	return min(at, len(j.t.Groups)-1)
}

func (j *job) holdsWords(first, last int) bool {
	return slices.ContainsFunc(slices.Concat(j.group(first), j.group(last)), func(b *transcript.Block) bool { return j.items[b.Index].class == words })
}

func (j *job) irreducible() *events.Failure {
	return events.Fail(events.Irreducible,
		"what must be kept (the system prompt, the latest request, the last call, todos and skill markers) leaves no room under the threshold of %d; raise the threshold",
		j.request.Threshold)
}

func (j *job) hasMaterial(plan summaryPlan) bool {
	return j.previous.Summary != "" || slices.ContainsFunc(j.t.Blocks, func(b *transcript.Block) bool {
		return b.Row.Index < j.t.Groups[plan.cut].From && !j.outlivesSummary(b)
	})
}

// outlivesSummary reports whether a block stays even if its turn is summarized.
func (j *job) outlivesSummary(b *transcript.Block) bool {
	it := j.items[b.Index]
	// A slash command keeps what follows it, or the next user text would be taken for its body.
	inRequest := b.Row == j.latest && (it.class == words || it.skill != nil && b.Kind == transcript.Text && !b.Row.Answers())
	return inRequest || b.Row.Role == transcript.RoleSystem || b.Kind == transcript.Anchor || j.hidden(b)
}

// removeTurns removes the groups from the given one up to the cut, and the summary that stood for earlier ones.
func (j *job) removeTurns(plan summaryPlan, from int) {
	j.summary, j.quotes, j.notesMeasured = "", nil, false
	if from == 0 {
		j.notesTokens = 0
	}
	for i := from; i < plan.cut; i++ {
		for _, b := range j.group(i) {
			c := j.items[b.Index].call
			if b.Kind == transcript.Call && !b.Removed() && !plan.spared[i] {
				j.reserve(minLists + roomForNames(b))
			}
			// An old todo call must not outlive the later ones that finished it.
			if spared := plan.spared[i] && (c == nil || c.Effect != agents.Plan); !spared && !j.outlivesSummary(b) {
				j.t.Remove(b)
			}
		}
	}
}

// replaceTurns puts the summary in the place of the planned turns.
func (j *job) replaceTurns(plan summaryPlan, summary string) {
	j.removeTurns(plan, 0)
	j.summary, j.summarized = summary, true
	if j.latest != nil && j.latest.Index < j.t.Groups[plan.cut].From {
		j.lead = j.latest
	}
	j.quotes, j.notesMeasured = j.chooseQuotes(min(j.share(quotesShare), j.threshold-j.size())), false
}

// chooseQuotes returns the user's summarized messages that fit, preferring the newest, in their order.
func (j *job) chooseQuotes(budget int) []string {
	candidates := slices.Clone(j.previous.Quotes)
	for _, b := range j.said {
		if b.Removed() {
			candidates = append(candidates, b.Text())
		}
	}
	empty := notes.Handoff{Quotes: []string{""}}
	budget -= tokens.Estimate(empty.Sections()[0])
	var chosen []string
	seen := map[string]bool{}
	for _, message := range slices.Backward(candidates) {
		if cost := tokens.Estimate(notes.Quote(message)) + 1; cost <= budget && !seen[message] {
			chosen, budget, seen[message] = append(chosen, message), budget-cost, true
		}
	}
	slices.Reverse(chosen)
	return chosen
}
