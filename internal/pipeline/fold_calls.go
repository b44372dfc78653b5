package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

// foldCalls removes old calls with their results, oldest first, and leaves them to the handoff's lists.
func (j *job) foldCalls() { j.fold(j.tail, j.reachedTarget) }

// fold goes through the groups twice: reports and receipts, which cannot be had again, leave last.
func (j *job) fold(beforeGroup int, enough func() bool) {
	if j.share(listsShare) < minLists {
		return // there would be no room to say what left
	}
	for _, lastResort := range []bool{false, true} {
		// A todo call may leave only after all earlier ones, or a finished plan would come back.
		todoStays := j.request.Options.Snapshot == events.Off
		for i := range beforeGroup {
			if enough() {
				return
			}
			blocks := j.group(i)
			plans := j.hasCall(blocks, agents.Plan)
			precious := j.hasCall(blocks, agents.Act) || j.hasCall(blocks, agents.Delegate)
			if (lastResort || !precious) && (!plans || !todoStays) && j.foldable(i) && j.listReceipts(blocks) {
				j.foldGroup(blocks)
			} else if plans {
				todoStays = true
			}
		}
	}
}

func (j *job) hasCall(blocks []*transcript.Block, effect agents.Effect) bool {
	return slices.ContainsFunc(blocks, func(b *transcript.Block) bool {
		return b.Kind == transcript.Call && !b.Removed() && j.items[b.Index].call.Effect == effect
	})
}

func leavesWithCall(b *transcript.Block) bool {
	return b.Kind == transcript.Call || b.Kind == transcript.Result || b.Kind == transcript.Reasoning || b.Row.Role == transcript.RoleAssistant && b.Blank()
}

func (j *job) foldable(group int) bool {
	calls, speaks, userStays := false, false, false
	for _, b := range j.group(group) {
		it := j.items[b.Index]
		switch {
		case b.Removed():
		case b.Kind == transcript.Opaque, b.Kind == transcript.Anchor, b.Required, j.hidden(b):
			return false
		case b.Kind == transcript.Result:
			reloaded := it.class == skillMarker && it.skill.available()
			if b.Pair == nil || it.guardsSkill || j.justRecalled(b) || it.class != output && it.class != stub && !reloaded {
				return false
			}
		case b.Kind == transcript.Call:
			calls = true
		case !leavesWithCall(b):
			speaks, userStays = speaks || b.Row.Role == transcript.RoleAssistant, userStays || b.Row.Role == transcript.RoleUser
		}
	}
	g := j.t.Groups[group]
	// With no words left between them, two user rows would meet.
	meets := !speaks && (userStays || j.nextIsUser(g.To, 1)) && j.nextIsUser(g.From-1, -1)
	return calls && !meets && !j.opensSignedTurn(group)
}

// nextIsUser reports whether the first live row from a place, in a direction, is a user row.
func (j *job) nextIsUser(row, step int) bool {
	for ; row >= 0 && row < len(j.t.Rows); row += step {
		if j.t.Rows[row].Live() {
			return j.t.Rows[row].Role == transcript.RoleUser
		}
	}
	return false
}

// listReceipts sets room aside for a group's actions, and reports false if there
// is none: an action whose receipt is lost may be repeated.
func (j *job) listReceipts(blocks []*transcript.Block) bool {
	cost := 0
	for _, b := range blocks {
		if c := j.items[b.Index].call; b.Kind == transcript.Call && c.Effect == agents.Act {
			cost += j.entryTokens(j.entryFor(c))
		}
	}
	if cost > 0 && j.receipts+cost > j.share(listsShare)*2/3-minLists {
		return false
	}
	j.receipts += cost
	j.reserve(cost)
	return true
}

func (j *job) foldGroup(blocks []*transcript.Block) {
	const typicalEntry = 40
	for _, b := range blocks {
		if b.Removed() || !leavesWithCall(b) {
			continue
		}
		if b.Kind == transcript.Call {
			j.reserve(max(minLists-j.reserved, typicalEntry+roomForNames(b)))
		}
		switch it := j.items[b.Index]; {
		case it.skill != nil: // the rule may leave with this marker
			j.notesMeasured, j.notesTokens = false, 0
		case it.sharesSkills:
			j.notesMeasured = false
		}
		j.t.Remove(b)
	}
}
