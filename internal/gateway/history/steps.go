package history

import (
	"slices"
	"time"

	"github.com/compactd/compactd/internal/transcript"
)

// A step is what one request added to the history: an answer of the model's, and all that follows up to the next.

// stepStarts returns the first turn of each step.
func (r *Request) stepStarts() (starts []int) {
	for i, row := range r.turns {
		if i > 0 && row.Role == transcript.RoleAssistant && r.turns[i-1].Role != transcript.RoleAssistant {
			starts = append(starts, i)
		}
	}
	return starts
}

// Pace is the tokens that a step usually adds of late. It is a median, so one large result does not change it.
func (r *Request) Pace() int {
	var sizes [5]int
	starts := r.stepStarts()
	end := len(r.turns)
	for i := range min(len(sizes), len(starts)) {
		start := starts[len(starts)-1-i]
		sizes[i] = tokensOf(r.turns[start:end])
		end = start
	}
	slices.Sort(sizes[:])
	return sizes[len(sizes)/2]
}

// Trail returns the trail of the first so many turns.
func (r *Request) Trail(turns int) Trail { return r.keys.trail[:turns] }

// Rewrite is a change that an agent made to a turn that it had sent before.
type Rewrite struct {
	// Stable counts the turns before the step that changed.
	Stable int
	// IsFresh is true if the request just before this one still had the old turn.
	IsFresh bool
}

// RewriteSince compares the request with the trail of an earlier one. It reports false
// if no turn has changed, or if that one was another branch, in which the model answered otherwise.
func (r *Request) RewriteSince(earlier Trail) (rewrite Rewrite, found bool) {
	if len(earlier) > len(r.turns) {
		return rewrite, false
	}
	changed := 0
	for changed < len(earlier) && earlier[changed] == r.keys.trail[changed] {
		changed++
	}
	lastShared, laterSteps := 0, 0
	for _, start := range r.stepStarts() {
		if start <= changed {
			rewrite.Stable = start
		}
		if start < len(earlier) {
			lastShared = start
		} else {
			laterSteps++
		}
	}
	rewrite.IsFresh = laterSteps <= 1
	return rewrite, changed < len(earlier) && earlier[lastShared] == r.keys.trail[lastShared]
}

// Follows reports whether the request comes straight after one that had so many turns, or repeats it.
func (r *Request) Follows(turns int) bool {
	starts := r.stepStarts()
	return turns == r.lasting || len(starts) > 0 && starts[len(starts)-1] == turns
}

// FirstOver finds the first earlier request, of more than so many turns, whose prompt with a prefix had more tokens
// than a limit. It returns nil if there is none.
func (r *Request) FirstOver(p Prefix, limit, after int) *Request {
	tokens, counted := r.Fixed+p.Tokens, p.Covers
	for _, turns := range r.stepStarts() {
		if turns <= counted {
			continue
		}
		tokens += tokensOf(r.turns[counted:turns])
		if counted = turns; tokens > limit && turns > after {
			rows := transcript.RawRows(r.t.Rows[:r.t.PromptRows()+turns])
			earlier, _ := Read(r.t.Rewrite(rows, nil), r.origin) // nil if it cannot be read alone
			return earlier
		}
	}
	return nil
}

// CacheLasts is how long the provider keeps the prompt in its cache after a request, or 0 if that is not known.
func (r *Request) CacheLasts() time.Duration { return r.t.CacheLasts() }
