package pipeline

import (
	"github.com/compactd/compactd/internal/events"
	"github.com/compactd/compactd/internal/transcript"
)

// scale turns an estimate into what the agent's provider would count: so many
// reported tokens for so many estimated ones, plus the overhead.
type scale struct{ reported, estimated, overhead int64 }

// scaleFor only ever raises the estimate, since a wrong "fits" costs more than a needless cut.
func scaleFor(request *events.Request, t *transcript.Transcript) scale {
	s := scale{reported: 1, estimated: 1, overhead: int64(request.OverheadTokens)}
	reported, whole := int64(request.ReportedTokens)-s.overhead, int64(t.Tokens())
	// The provider counted the prompt that led to the last assistant turn, not what came after.
	// That is trusted up to a factor of two, in case the report was of the whole transcript after all.
	counted := max(whole-int64(sinceLastPrompt(t)), min(whole, reported/2), 1)
	if reported > counted {
		s.reported, s.estimated = reported, counted
	}
	return s
}

func sinceLastPrompt(t *transcript.Transcript) int {
	total := 0
	for i := len(t.Groups) - 1; i >= 0; i-- {
		blocks := t.BlocksOf(t.Groups[i])
		if total += sumTokens(blocks); blocks[0].Row.Role == transcript.RoleAssistant {
			return total
		}
	}
	return 0
}

func (s scale) corrects() bool { return s.reported > s.estimated || s.overhead > 0 }

func (s scale) corrected(estimate int) int {
	if s.estimated == 0 { // the transcript was unreadable
		return 0
	}
	return int((int64(estimate)*s.reported+s.estimated-1)/s.estimated + s.overhead)
}

// allowed is the largest estimate that stays within a limit once corrected.
func (s scale) allowed(limit int) int {
	return int(max(0, int64(limit)-s.overhead) * s.estimated / s.reported)
}
