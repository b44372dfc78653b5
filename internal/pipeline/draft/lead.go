package draft

import (
	"slices"

	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/transcript"
)

// Strict chat templates refuse a user message straight after a result, which is where the latest request
// ends up when a summary spares an older round but not the reply. So there the request moves ahead
// of such rounds, beside the handoff. In other formats the true order is better.

// requestMustLead reports whether a cut calls for that move, and it is safe. The cut's rounds must have left.
func requestMustLead(s *analysis.Session, now *transcript.View, cut Cut) bool {
	isCut := s.Request != nil && s.Request.Index < s.FirstRow(cut.Before) && !cut.Spared[s.RoundOf(s.Request)]
	return isCut && s.Transcript.Traits().RefusesUserAfterResult && requestMayMove(s, now)
}

// requestMayMove is false where moving would reorder pinned blocks or the user's
// messages, or make old rounds part of a turn that needs their reasoning.
func requestMayMove(s *analysis.Session, now *transcript.View) bool {
	return !s.Request.Answers() && !slices.ContainsFunc(s.Transcript.Blocks, func(b *transcript.Block) bool {
		staysBefore := b.Row.Index < s.Request.Index && now.Stays(b)
		return now.Requires(b) || b.Pinned && b.Row == s.Request || staysBefore && b.Row.Role == transcript.RoleUser
	})
}
