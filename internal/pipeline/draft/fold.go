package draft

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/record"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// LeavesWithCall reports whether [Draft.Fold] removes a block.
func LeavesWithCall(b *transcript.Block) bool {
	switch b.Kind {
	case transcript.Call, transcript.Result, transcript.Reasoning:
		return true
	}
	return b.Row.Role == transcript.RoleAssistant && b.Blank()
}

// Fold removes a round's calls with their results and reasoning, and leaves them to the handoff's lists.
// It reports false, and changes nothing, if the lists have no room to say what left: an agent
// that has lost the receipt of an action may repeat it.
func (d *Draft) Fold(round int) bool {
	blocks := d.session.Round(round)
	if d.maxLists < minLists || !d.reserveReceipts(blocks) {
		return false
	}
	const typicalEntryTokens = 40
	for _, b := range blocks {
		if b.Removed() || !LeavesWithCall(b) {
			continue
		}
		if b.Kind == transcript.Call {
			d.reserve(max(minLists-d.state.room.reserved, typicalEntryTokens+record.RoomForNames(b)))
		}
		d.remove(b)
	}
	d.dropInvalidThinking()
	return true
}

// needsEntry reports whether a call may have acted, or has a handle that the agent still needs.
func needsEntry(s *analysis.Session, call *analysis.Call) bool {
	return call.NeedsReceipt() || call.Effect == toolcall.Run && s.Outcome(call).Ending == toolcall.Running
}

// reserveReceipts holds room for the actions among the blocks, and reports false if there is none.
func (d *Draft) reserveReceipts(blocks []*transcript.Block) bool {
	cost := 0
	for _, b := range blocks {
		if call := d.session.Of(b).Call; b.Kind == transcript.Call && needsEntry(d.session, call) {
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
