package pipeline

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
)

// pruneReasoning removes the reasoning of the rounds before the tail, oldest first.
func pruneReasoning(_ *analysis.Session, d *draft.Draft, b budget) {
	removeReasoning(d, b.tail, b.prePassLimit())
}

func removeReasoning(d *draft.Draft, beforeRound, limit int) {
	for round := range beforeRound {
		if d.Fits(limit) {
			return
		}
		d.RemoveReasoning(round)
	}
}
