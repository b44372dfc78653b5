package pipeline

import "github.com/compactd/compactd/internal/notes"

// pruneSkills replaces the body of every stale skill with its marker.
func (j *job) pruneSkills() {
	for _, s := range j.skills {
		if s.protection == "" {
			j.pruneSkill(s)
		}
	}
}

func (j *job) pruneSkill(s *skill) {
	for _, body := range s.bodies {
		if body.Intact() {
			j.t.Replace(body, notes.PrunedSkill(s.Skill, body.Chars))
			j.notesMeasured = false
		}
	}
}
