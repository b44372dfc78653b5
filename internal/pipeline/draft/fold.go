package draft

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// Fold takes a round out of the dialogue, whole. The handoff's log gets its calls and the
// words that announced them, and its passages are quoted there.
func (d *Draft) Fold(round int) {
	for _, b := range d.session.Round(round) {
		if !d.survivesFold(b) {
			d.remove(b)
		}
	}
	d.dropInvalidThinking()
}

// FoldUserText quotes the user's text from a round that stays, so that their words remain in order.
func (d *Draft) FoldUserText(round int) {
	s := d.session
	for _, b := range s.Round(round) {
		isEarlier := b.Index < s.RequestBlock && s.Of(b).Class == analysis.UserWords
		if isEarlier && !d.survivesFold(b) {
			d.remove(b)
		}
	}
	d.dropInvalidThinking()
}

// survivesFold adds to [SurvivesSummary] what only a summary may take: the
// user's attachments, and a loaded skill with the slash command that explains it.
func (d *Draft) survivesFold(b *transcript.Block) bool {
	isAttachment := b.Kind == transcript.Media && d.session.Of(b).Class == analysis.UserWords
	return SurvivesSummary(d.session, b) || d.HoldsLoadedSkill(b) || d.InvokesLoadedSkill(b) || isAttachment
}

// HoldsLoadedSkill reports whether a block still has a skill's body, or a protected skill among other things.
func (d *Draft) HoldsLoadedSkill(b *transcript.Block) bool {
	meaning := d.session.Of(b)
	return d.Now.Intact(b) && (meaning.Class == analysis.SkillBody || meaning.HoldsProtectedSkill)
}

// InvokesLoadedSkill reports whether a block is the call or the slash command that brought a body which is still there.
func (d *Draft) InvokesLoadedSkill(b *transcript.Block) bool {
	body := d.session.Of(b).Invokes
	return body != nil && d.Now.Intact(body) && d.session.Of(body).Class == analysis.SkillBody
}
