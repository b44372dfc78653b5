package pipeline

import (
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// dedupe stubs each result that a later one repeats or replaces. Nothing is
// lost by it, so it does not stop at the target.
func dedupe(s *analysis.Session, d *draft.Draft, b budget) {
	seen := map[uint64]bool{}
	laterReads := map[uint64]*transcript.Block{}
	for _, block := range slices.Backward(s.Transcript.Blocks) {
		if s.Err() != nil {
			return
		}
		if block.Kind != transcript.Result || !isPrunable(s, d, block) {
			continue
		}
		call := s.Of(block).Call
		isRead := call != nil && call.Effect == toolcall.Read
		isOld := block.Row.Index < s.FirstRow(b.tail)
		switch {
		case isFresh(s, block):
		case isOld && seen[block.Hash]:
			d.Stub(block, "repeated by a later result")
		case isOld && isRead && replacesRead(s, laterReads[call.ArgumentsHash], block):
			d.Stub(block, "replaced by a later read")
		case isRead:
			laterReads[call.ArgumentsHash] = block
		}
		seen[block.Hash] = true
	}
}

// replacesRead reports whether a later read really shows the file: it may have
// failed, or only have said that the file is unchanged.
func replacesRead(s *analysis.Session, later, earlier *transcript.Block) bool {
	return later != nil && later.Chars >= earlier.Chars/4 && !agents.PointsToEarlierCopy(later.Escaped()) &&
		s.Outcome(s.Of(later).Call).IsClean()
}
