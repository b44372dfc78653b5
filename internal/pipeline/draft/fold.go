package draft

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// Fold takes a round out of the dialogue, whole. The handoff's log gets its calls and the
// words that announced them, and its passages are quoted there.
func (d *Draft) Fold(round int) {
	for _, b := range d.session.Round(round) {
		if !survivesFold(d.session, d.Now, b) {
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
		if isEarlier && !survivesFold(s, d.Now, b) {
			d.remove(b)
		}
	}
	d.dropInvalidThinking()
}

// survivesFold adds to [SurvivesSummary] what only a summary may take: the
// user's attachments, and a loaded skill with the slash command that explains it.
func survivesFold(s *analysis.Session, now *transcript.View, b *transcript.Block) bool {
	meaning := s.Of(b)
	isLoaded := now.Intact(b) && (meaning.Class == analysis.SkillBody || meaning.HoldsProtectedSkill)
	invokesLoaded := meaning.Invokes != nil && now.Intact(meaning.Invokes) &&
		s.Of(meaning.Invokes).Class == analysis.SkillBody
	isAttachment := b.Kind == transcript.Media && meaning.Class == analysis.UserWords
	return SurvivesSummary(s, b) || isLoaded || invokesLoaded || isAttachment
}
