package draft

import (
	"regexp"

	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// thinking is the policy for reasoning. Providers differ in three ways:
//   - Claude from 5.1 on signs all that precedes a thinking block, and refuses the block after any edit.
//   - Older Claude models want the thinking of the open turn back.
//   - Others, such as DeepSeek, want the reasoning of every step that called a tool.
type thinking struct {
	// keep is false for the first kind, and staysWithCalls true for the third.
	keep, staysWithCalls bool
	// openTurn is the first row after the user last spoke.
	openTurn int
}

func thinkingOf(s *analysis.Session, edits *transcript.Overlay) thinking {
	t := thinking{keep: KeepsThinking(s.Transcript, s.Options.Thinking)}
	signed, _ := edits.Signed()
	t.staysWithCalls = s.Options.Thinking == events.ThinkingKeep ||
		s.Options.Thinking == "" && wantsReasoningOfCalls(s.Transcript, signed > 0)
	for _, row := range s.Transcript.Rows {
		if row.Role == transcript.RoleUser && !row.Answers() && edits.Live(row) {
			t.openTurn = row.Index + 1
		}
	}
	return t
}

// KeepsThinking reports whether signed reasoning stays after an edit, given the request's policy, which may be "".
func KeepsThinking(t *transcript.Transcript, policy string) bool {
	return policy == events.ThinkingKeep || policy == "" && !bindsThinking(t)
}

// bindsThinking reports whether the provider refuses a thinking block once anything before it has changed.
func bindsThinking(t *transcript.Transcript) bool {
	const firstToBind = 501
	model := t.Model()
	setting := t.Setting("thinking")
	switch {
	case setting.Get("block_binding").Get("prefix_mismatch_behavior").Is(`"drop_block"`):
		return false // the provider drops such blocks by itself
	case model.ClaudeVersion() > 0:
		return model.ClaudeVersion() >= firstToBind
	case model == "", model.IsClaude():
		// The model may be a new one, unless it is given a budget for thinking, as the older ones are.
		return !setting.Get("type").Is(`"enabled"`)
	}
	return false
}

var modelsThatReadAllReasoning = regexp.MustCompile(`deepseek|kimi|moonshot|mimo`)

// wantsReasoningOfCalls reports whether the provider may refuse a call that comes back without its reasoning.
// Only Claude is known not to, among the models that sign their thinking or have it turned on by name.
func wantsReasoningOfCalls(t *transcript.Transcript, hasSigned bool) bool {
	model := t.Model()
	if model == "" || model.IsClaude() {
		return false
	}
	return hasSigned || t.Setting("thinking").Get("type").Is(`"enabled"`) ||
		modelsThatReadAllReasoning.MatchString(string(model))
}

// needs reports whether the provider wants a reasoning block for as long as its round stays.
func (t thinking) needs(b *transcript.Block, roundHasCall bool) bool {
	inOpenTurn := t.keep && b.Signed && b.Row.Index >= t.openTurn
	return inOpenTurn || t.staysWithCalls && roundHasCall
}

// ThinkingPolicy is the policy in force, as a result names it.
func (d *Draft) ThinkingPolicy() string {
	if d.thinking.keep {
		return events.ThinkingKeep
	}
	return events.ThinkingDrop
}

// DroppedThinking reports whether signed reasoning has been removed because the prompt before it changed.
func (d *Draft) DroppedThinking() bool {
	_, gone := d.edits.Signed()
	return gone > 0
}

// OpensSignedTurn reports whether a round must stay because the model wants the open turn to start with its thinking.
func (d *Draft) OpensSignedTurn(round int) bool {
	s := d.session
	return d.thinking.keep && s.FirstRow(round) == d.thinking.openTurn && s.Round(round)[0].Signed
}

// dropInvalidThinking removes the signed reasoning after the first change to the prompt. Every edit ends with it.
func (d *Draft) dropInvalidThinking() {
	if signed, _ := d.edits.Signed(); signed > 0 && !d.thinking.keep {
		d.edits.RemoveSignedFrom(d.firstChange())
	}
}

// firstChange is the index of the first block that is edited, or that compactd's own text precedes.
func (d *Draft) firstChange() int {
	s := d.session
	switch added := d.measureNotes().layout; {
	case added.First != "", added.System != "":
		return 0
	case added.Last != "" && s.Transcript.Unfinished():
		// The snapshot goes before a round that is unfinished.
		return min(d.Now.FirstEdit(), s.Round(s.LastRound())[0].Index)
	}
	return d.Now.FirstEdit()
}
