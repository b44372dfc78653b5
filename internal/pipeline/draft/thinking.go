package draft

import (
	"regexp"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// thinking is the policy for signed reasoning. Newer models sign all that precedes a thinking block,
// and refuse it after any edit. Older ones instead want the thinking of the open turn kept.
type thinking struct {
	// keep is true for the older behaviour.
	keep   bool
	signed []*transcript.Block
	// openTurn is the first row after the user last spoke.
	openTurn int
}

func thinkingOf(s *analysis.Session) thinking {
	t := thinking{keep: KeepsThinking(s.Transcript, s.Options.Thinking)}
	for _, b := range s.Transcript.Blocks {
		if b.Signed && !s.Hidden(b) {
			t.signed = append(t.signed, b)
		}
	}
	for _, row := range s.Transcript.Rows {
		if row.Role == transcript.RoleUser && !row.Answers() && row.Live() {
			t.openTurn = row.Index + 1
		}
	}
	return t
}

// KeepsThinking reports whether signed reasoning stays after an edit, given the request's policy, which may be "".
func KeepsThinking(t *transcript.Transcript, policy string) bool {
	return policy == events.ThinkingKeep || policy == "" && bodyWantsThinkingKept(t)
}

var modelsBeforeBinding = regexp.MustCompile(`claude-(3|(opus|sonnet|haiku)-4)`)

// bodyWantsThinkingKept reports whether the body tells the API to drop mismatched
// blocks by itself, or turns thinking on for a model that never checks what precedes them.
func bodyWantsThinkingKept(t *transcript.Transcript) bool {
	setting := t.Setting("thinking")
	return setting.Get("block_binding").Get("prefix_mismatch_behavior").Is(`"drop_block"`) ||
		setting.Get("type").Is(`"enabled"`) && modelsBeforeBinding.Match(t.Setting("model"))
}

func (t thinking) mustKeep(b *transcript.Block) bool {
	return t.keep && b.Signed && b.Row.Index >= t.openTurn
}

// ThinkingPolicy is the policy in force, as a result names it.
func (d *Draft) ThinkingPolicy() string {
	if d.thinking.keep {
		return events.ThinkingKeep
	}
	return events.ThinkingDrop
}

// DroppedThinking reports whether signed reasoning has been removed because the prompt before it changed.
func (d *Draft) DroppedThinking() bool { return d.state.boundThinking < len(d.thinking.signed) }

// OpensSignedTurn reports whether a round must stay because the model wants the open turn to start with its thinking.
func (d *Draft) OpensSignedTurn(round int) bool {
	s := d.session
	return d.thinking.keep && s.FirstRow(round) == d.thinking.openTurn && s.Round(round)[0].Signed
}

// dropInvalidThinking removes the signed reasoning after the first change to the prompt. Every edit ends with it.
func (d *Draft) dropInvalidThinking() {
	for !d.thinking.keep && d.state.boundThinking > 0 {
		last := d.thinking.signed[d.state.boundThinking-1]
		if last.Index < d.firstChange() {
			return
		}
		d.remove(last)
		d.state.boundThinking--
	}
}

// firstChange is the index of the first block that is edited, or that compactd's own text precedes.
func (d *Draft) firstChange() int {
	s := d.session
	switch added := d.measureNotes(); {
	case added.hasHandoff, added.hasRule:
		return 0
	case added.hasSnapshot && s.Transcript.Unfinished():
		// The snapshot goes before a round that still waits for its results.
		return min(s.Transcript.FirstEdit(), s.Round(s.LastRound())[0].Index)
	}
	return s.Transcript.FirstEdit()
}
