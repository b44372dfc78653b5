package pipeline

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
)

// phase is one rule that shortens a draft. It reads the session and edits only through the draft.
type phase struct {
	// name is what the result and the trace call it.
	name string
	run  func(*analysis.Session, *draft.Draft, budget)
}

// pruning lists the phases that leave every round in the dialogue, from the least harmful to the most.
// They run in order until one reaches the target. To add a phase, give it a file and a line here.
func pruning() []phase {
	return []phase{
		{"prune_skills", pruneSkills},
		{"dedupe", dedupe},
		{"prune_outputs", pruneOutputs},
		{"prune_reasoning", pruneReasoning},
	}
}

// folding lists the phases that follow those if no model writes a summary.
func folding() []phase {
	return []phase{
		{"fold_calls", foldCalls},
		{"prune_working_set", pruneWorkingSet},
	}
}
