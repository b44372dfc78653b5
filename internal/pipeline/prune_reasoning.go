package pipeline

import (
	"regexp"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

// pruneReasoning removes the reasoning of finished steps, oldest first.
func (j *job) pruneReasoning() { j.removeReasoning(j.tail, j.reachedTarget) }

func (j *job) removeReasoning(beforeGroup int, enough func() bool) {
	for i := range beforeGroup {
		if enough() {
			return
		}
		for _, b := range j.group(i) {
			// Older models check the thinking of the turn that is still open.
			open := b.Signed && j.keepsThinking && b.Row.Index >= j.openTurn
			if b.Kind == transcript.Reasoning && !b.Required && !open && !j.hidden(b) {
				j.t.Remove(b)
			}
		}
	}
}

// thinking is how a job treats reasoning that a signature binds to all that precedes it.
type thinking struct {
	keepsThinking bool
	signed        []*transcript.Block
	// openTurn is the first row after the user last spoke.
	openTurn int
}

func (j *job) planThinking() {
	for _, b := range j.t.Blocks {
		if b.Signed && !j.hidden(b) {
			j.signed = append(j.signed, b)
		}
		if b.Row.Role == transcript.RoleUser && !b.Row.Answers() && b.Row.Live() {
			j.openTurn = b.Row.Index + 1
		}
	}
	policy := j.request.Options.Thinking
	j.keepsThinking = policy == events.ThinkingKeep || policy == "" && bodyWantsThinkingKept(j.t)
	j.stillSigned, j.result.Thinking = len(j.signed), events.ThinkingDrop
	if j.keepsThinking {
		j.result.Thinking = events.ThinkingKeep
	}
}

var modelsBeforeBinding = regexp.MustCompile(`claude-(3|(opus|sonnet|haiku)-4)`)

// bodyWantsThinkingKept reports whether the body tells the API to drop mismatched
// blocks by itself, or turns thinking on for a model that never checks what precedes them.
func bodyWantsThinkingKept(t *transcript.Transcript) bool {
	setting := t.Setting("thinking")
	return setting.Get("block_binding").Get("prefix_mismatch_behavior").Is(`"drop_block"`) ||
		setting.Get("type").Is(`"enabled"`) && modelsBeforeBinding.Match(t.Setting("model"))
}

// dropUnboundThinking removes the signed reasoning that follows the first edit, which the provider would refuse.
func (j *job) dropUnboundThinking() {
	if j.keepsThinking || j.stillSigned == 0 {
		return
	}
	firstEdit := j.t.FirstEdit()
	if j.opensWithNotes {
		firstEdit = 0
	} else if j.hasSnapshot && j.t.Unfinished() {
		firstEdit = min(firstEdit, j.group(len(j.t.Groups) - 1)[0].Index)
	}
	for ; j.stillSigned > 0 && j.signed[j.stillSigned-1].Index >= firstEdit; j.stillSigned-- {
		j.t.Remove(j.signed[j.stillSigned-1])
	}
}

// opensSignedTurn reports whether a group must stay because older models want the open turn to start with its thinking.
func (j *job) opensSignedTurn(group int) bool {
	return j.keepsThinking && j.t.Groups[group].From == j.openTurn && j.group(group)[0].Signed
}
