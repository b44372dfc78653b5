package pipeline

import (
	"bytes"
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// skillBook tracks every skill that a transcript has loaded.
type skillBook struct {
	// skills are in the order first seen.
	skills  []*skill
	byName  map[[2]string]*skill
	ownTool agents.SkillTool
	// loading maps a call to the skill that it asks for.
	loading map[*transcript.Block]agents.Skill
	// among maps a call to the skills that its result shows along with other things.
	among map[*transcript.Block][]agents.Skill
	// awaited skills have been launched, and their bodies are the next user texts.
	awaited []awaitedBody
}

type awaitedBody struct {
	agents.Skill
	// by is the call or the slash command that asked for it.
	by *transcript.Block
}

type skill struct {
	agents.Skill
	// bodies held its full text when the job began, and markers stood in for it.
	bodies, markers []*transcript.Block
	// shared blocks hold its text among other things, so its marker cannot take their place.
	shared          []*transcript.Block
	markedInHandoff bool
	// loads counts its loads, and loadedAt is the block of the last.
	loads, loadedAt int
	// loadedBy is the call or the slash command that brought its last body.
	loadedBy     *transcript.Block
	wasAvailable bool
	// protection says why the pre-pass must leave it alone; "" if it is stale.
	protection string
}

func (s *skill) available() bool {
	return slices.ContainsFunc(s.bodies, (*transcript.Block).Intact) || slices.ContainsFunc(s.shared, (*transcript.Block).Intact)
}

func (s *skill) outweighsMarker() bool {
	return sumTokens(s.bodies) > len(s.bodies)*tokens.Estimate(notes.PrunedSkill(s.Skill, 0))
}

// markedInPlace reports whether a marker stands where one of its bodies was.
func (s *skill) markedInPlace() bool {
	return slices.ContainsFunc(s.bodies, func(b *transcript.Block) bool { return !b.Intact() && !b.Removed() }) ||
		slices.ContainsFunc(s.markers, func(b *transcript.Block) bool { return !b.Removed() })
}

func (k *skillBook) skill(loaded agents.Skill) *skill {
	name := [2]string{loaded.Name, loaded.File}
	if k.byName[name] == nil {
		k.byName[name] = &skill{Skill: loaded}
		k.skills = append(k.skills, k.byName[name])
	}
	return k.byName[name]
}

// readSkillResult reports whether the result belongs to a skill that did load.
func (s *survey) readSkillResult(b *transcript.Block) bool {
	s.addShared(s.among[b.Pair], b)
	loaded, ok := s.loading[b.Pair]
	if !ok || b.Failed {
		return false
	}
	switch text := s.text(b); loaded.Outcome(text) {
	case agents.Launched:
		s.awaited = append(s.awaited, awaitedBody{loaded, b.Pair})
		s.items[b.Index].class = kept
		return true
	case agents.Loaded:
		if !refused(text) {
			s.addLoad(loaded, b.Pair, b, string(text[:min(len(text), 4096)]))
			return true
		}
	case agents.NotLoaded:
	}
	return false
}

// readSkillBody reports whether user text is the body of a skill that was just launched.
func (s *survey) readSkillBody(b *transcript.Block, text string) bool {
	if len(s.awaited) == 0 {
		return false
	}
	next := s.awaited[0]
	s.awaited = s.awaited[1:]
	if next.by.Kind == transcript.Text {
		s.heard(next.by)
	}
	s.addLoad(next.Skill, next.by, b, text)
	return true
}

// stopAwaiting notices that no body will come: the command was a built-in one, or the user broke in.
func (s *survey) stopAwaiting(machineText string) {
	if strings.Contains(machineText, "<local-command-") || strings.HasPrefix(machineText, "[Request interrupted") {
		s.awaited = nil
	}
}

func (s *survey) addLoad(loaded agents.Skill, by, b *transcript.Block, text string) {
	known, it := s.skill(loaded), &s.items[b.Index]
	known.loads, known.loadedAt = known.loads+1, b.Index
	it.skill = known
	switch stubbed, marked := notes.ReadPrunedSkill(loaded, text); {
	case s.hidden(b):
	case marked:
		it.class, known.markers = skillMarker, append(known.markers, b)
	case stubbed:
		it.class = stub // a ghost left by another compactor: the handoff gets its marker
	default:
		it.class, known.bodies, known.loadedBy, known.wasAvailable = skillBody, append(known.bodies, b), by, true
	}
}

func (s *survey) addShared(skills []agents.Skill, b *transcript.Block) {
	for _, loaded := range skills {
		known := s.skill(loaded)
		known.loads, known.loadedAt, s.items[b.Index].sharesSkills = known.loads+1, b.Index, true
		// A result that was cut short may have lost the skill.
		if !s.hidden(b) && !s.isStub(b) && !bytes.Contains(b.Escaped(), []byte(notes.CutPhrase)) {
			known.shared, known.wasAvailable = append(known.shared, b), true
		}
	}
}
