package draft

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// Fold takes a round out of the dialogue, whole: its calls and results go to the handoff's lists, its
// passages are quoted there, and the words and reasoning that led to a call leave with it.
//
// It reports false, and changes nothing, if the lists have no room to say what left: an agent
// that has lost the receipt of an action may repeat it.
func (d *Draft) Fold(round int) bool {
	s := d.session
	blocks := s.Round(round)
	if s.HasCall(round) && (d.maxLists < minLists || !d.reserveReceipts(blocks)) {
		return false
	}
	for _, b := range blocks {
		if b.Removed() || survivesFold(s, b) {
			continue
		}
		if call := s.Of(b).Call; call != nil && call.Block == b {
			d.reserve(max(minLists-d.state.room.reserved, d.roomForEntry(call)+d.roomForNames(b)))
		}
		d.remove(b)
	}
	d.dropInvalidThinking()
	return true
}

// roomForEntry guesses what a call will take in the lists. A fact or a report is longer than most entries.
func (d *Draft) roomForEntry(call *analysis.Call) int {
	const typicalEntryTokens = 40
	if call.Effect != toolcall.Lookup && call.Effect != toolcall.Delegate {
		return typicalEntryTokens
	}
	return max(typicalEntryTokens, record.EntryTokens(record.EntryFor(d.session, call, d.archive)))
}

// FoldUserText quotes the user's text from a round that stays, so that their words remain in order.
func (d *Draft) FoldUserText(round int) {
	s := d.session
	for _, b := range s.Round(round) {
		isEarlier := b.Index < s.RequestBlock && s.Of(b).Class == analysis.UserWords
		if isEarlier && !survivesFold(s, b) {
			d.remove(b)
		}
	}
	d.dropInvalidThinking()
}

// survivesFold adds to [SurvivesSummary] what only a summary may take: the
// user's attachments, and a loaded skill with the slash command that explains it.
func survivesFold(s *analysis.Session, b *transcript.Block) bool {
	meaning := s.Of(b)
	isLoaded := b.Intact() && (meaning.Class == analysis.SkillBody || meaning.HoldsProtectedSkill)
	invokesLoaded := meaning.Invokes != nil && meaning.Invokes.Intact() &&
		s.Of(meaning.Invokes).Class == analysis.SkillBody
	isAttachment := b.Kind == transcript.Media && meaning.Class == analysis.UserWords
	return SurvivesSummary(s, b) || isLoaded || invokesLoaded || isAttachment
}

// needsEntry reports whether a call may have acted, or has a handle that the agent still needs.
func needsEntry(s *analysis.Session, call *analysis.Call) bool {
	return call.NeedsReceipt() || call.Effect == toolcall.Run && s.Outcome(call).Ending == toolcall.Running
}

// reserveReceipts holds room for the actions among the blocks, and reports false if there is none.
func (d *Draft) reserveReceipts(blocks []*transcript.Block) bool {
	cost := 0
	for _, b := range blocks {
		call := d.session.Of(b).Call
		if call != nil && call.Block == b && !b.Removed() && needsEntry(d.session, call) {
			cost += record.EntryTokens(record.EntryFor(d.session, call, d.archive))
		}
	}
	if cost > 0 && d.state.room.forReceipts+cost > d.maxLists*2/3-minLists {
		return false
	}
	d.state.room.forReceipts += cost
	d.reserve(cost)
	return true
}
