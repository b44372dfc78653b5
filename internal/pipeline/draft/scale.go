package draft

import (
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

// Scale turns an estimate into what the agent's provider would count: so many
// reported tokens for so many estimated ones, plus the overhead.
type Scale struct{ reported, estimated, overhead int64 }

// ScaleFor returns the scale of an unedited transcript. It only ever raises the
// estimate, since a wrong "fits" costs more than a needless cut.
func ScaleFor(request *events.Request, t *transcript.Transcript) Scale {
	s := Scale{reported: 1, estimated: 1, overhead: int64(request.OverheadTokens)}
	reported := int64(request.ReportedTokens) - s.overhead
	whole := int64(t.Tokens())
	// The provider counted the prompt that led to the last assistant turn, not what came after.
	// That is trusted up to a factor of two, in case the report was of the whole transcript after all.
	counted := max(whole-int64(sinceLastPrompt(t)), min(whole, reported/2), 1)
	if reported > counted {
		s.reported = reported
		s.estimated = counted
	}
	return s
}

func sinceLastPrompt(t *transcript.Transcript) int {
	total := 0
	for i := len(t.Rounds) - 1; i >= 0; i-- {
		blocks := t.BlocksOf(t.Rounds[i])
		total += transcript.SumTokens(blocks)
		if blocks[0].Row.Role == transcript.RoleAssistant {
			return total
		}
	}
	return 0
}

// Corrects reports whether the scale changes an estimate.
func (s Scale) Corrects() bool { return s.reported > s.estimated || s.overhead > 0 }

// Corrected returns what the provider would count. The zero Scale, of an unreadable transcript, gives 0.
func (s Scale) Corrected(estimate int) int {
	if s.estimated == 0 {
		return 0
	}
	return int((int64(estimate)*s.reported+s.estimated-1)/s.estimated + s.overhead)
}

// Allowed is the largest estimate that stays within a limit once corrected.
func (s Scale) Allowed(limit int) int {
	return int(max(0, int64(limit)-s.overhead) * s.estimated / s.reported)
}
