package pipeline

import (
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/pipeline/draft"
	"github.com/compactd/compactd/internal/transcript"
)

// pruneSkills replaces the body of every stale skill with its marker, and retires the markers of skills that are back.
func pruneSkills(s *analysis.Session, d *draft.Draft, _ budget) {
	for _, skill := range s.Skills {
		if skill.Protection == "" {
			d.PruneSkill(skill)
		}
		// A message that holds only skills and the user's words loses the skills.
		for _, b := range skill.Shared {
			if b.Kind == transcript.Text && isPrunable(s, d, b) {
				d.Stub(b, "")
			}
		}
	}
	for _, skill := range s.Skills {
		d.RetireMarkers(skill)
	}
}
