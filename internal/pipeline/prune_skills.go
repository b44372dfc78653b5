package pipeline

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
)

// pruneSkills replaces the body of every stale skill with its marker.
func pruneSkills(s *analysis.Session, d *draft.Draft, _ budget) {
	for _, skill := range s.Skills {
		if skill.Protection == "" {
			d.PruneSkill(skill)
		}
	}
}
