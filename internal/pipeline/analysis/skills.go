package analysis

import (
	"slices"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// Skill is a skill that the transcript has loaded.
type Skill struct {
	agents.Skill
	// Bodies held its full text when the transcript arrived, and Markers stood in for it.
	Bodies, Markers []*transcript.Block
	// Shared blocks hold its text among other things, so its marker cannot take their place.
	Shared []*transcript.Block
	// MarkedInHandoff is true when an earlier handoff has its marker.
	MarkedInHandoff bool
	// LoadedBy is the call or the slash command that brought its last body.
	LoadedBy *transcript.Block
	// Protection says why the pre-pass must leave it alone. It is "" for a stale skill.
	Protection string

	// loads counts its loads, and lastLoad is the index of the last one's block.
	loads, lastLoad int
}

type skillKey struct{ name, file string }

// FindSkill returns the session's record of a skill, or nil.
func (s *Session) FindSkill(skill agents.Skill) *Skill {
	return s.skillsByName[skillKey{skill.Name, skill.File}]
}

// WasAvailable reports whether the skill's text was in the transcript when that arrived.
func (k *Skill) WasAvailable() bool { return len(k.Bodies) > 0 || len(k.Shared) > 0 }

// Available reports whether the skill's text has survived the edits so far.
func (k *Skill) Available(now *transcript.View) bool {
	return slices.ContainsFunc(k.Bodies, now.Intact) || slices.ContainsFunc(k.Shared, now.Intact)
}

// MarkedInPlace reports whether a marker now stands where one of its bodies was.
func (k *Skill) MarkedInPlace(now *transcript.View) bool {
	return slices.ContainsFunc(k.Bodies, func(b *transcript.Block) bool { return !now.Intact(b) && now.Stays(b) }) ||
		slices.ContainsFunc(k.Markers, now.Intact)
}

// LongerThanMarker reports whether pruning the skill would save anything.
func (k *Skill) LongerThanMarker() bool {
	return transcript.SumTokens(k.Bodies) > len(k.Bodies)*tokens.Estimate(notes.PrunedSkill(k.Skill, 0))
}
