package draft

import (
	"slices"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// Strict chat templates refuse a user message straight after a result, which is where the latest request
// ends up when a summary spares an older round but not the reply. So there the request moves ahead
// of such rounds, beside the handoff. In other formats the true order is better.

// leadWithRequest moves the latest request ahead of the older rounds that stay, if that is needed and safe.
// Call it only once all other rounds before the request have left, and a later one follows it.
func (d *Draft) leadWithRequest() {
	s := d.session
	if d.state.lead == nil && s.Request != nil && s.Transcript.Traits().RefusesUserAfterResult &&
		requestMayMove(s, d.Now) {
		d.state.lead = s.Request
	}
}

// requestMayMove is false where moving would reorder pinned blocks or the user's
// messages, or make old rounds part of a turn that needs their reasoning.
func requestMayMove(s *analysis.Session, now *transcript.View) bool {
	return !s.Request.Answers() && !slices.ContainsFunc(s.Transcript.Blocks, func(b *transcript.Block) bool {
		staysBefore := b.Row.Index < s.Request.Index && now.Stays(b)
		return now.Requires(b) || b.Pinned && b.Row == s.Request || staysBefore && b.Row.Role == transcript.RoleUser
	})
}
