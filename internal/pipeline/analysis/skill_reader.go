package analysis

import (
	"bytes"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/toolcall"
	"github.com/compactd/compactd/internal/transcript"
)

// skillReader follows each load of a skill from its call to its body.
type skillReader struct {
	session *Session
	custom  agents.CustomSkillTool
	// asked maps a call to the skill that it asks for.
	asked map[*transcript.Block]agents.Skill
	// shown maps a call to the skills that its result shows along with other things.
	shown map[*transcript.Block][]agents.Skill
	// awaited skills have been launched, and their bodies are the next user texts.
	awaited []launch
}

type launch struct {
	skill agents.Skill
	// by is the call or the slash command that asked for it.
	by *transcript.Block
}

func newSkillReader(s *Session) skillReader {
	return skillReader{
		session: s,
		custom:  agents.CustomSkillTool{Name: s.Options.SkillTool, Argument: s.Options.SkillArgument},
		asked:   map[*transcript.Block]agents.Skill{},
		shown:   map[*transcript.Block][]agents.Skill{},
	}
}

// recordOf returns the session's record of a skill, and starts one if need be.
func (r *skillReader) recordOf(skill agents.Skill) *Skill {
	s := r.session
	record := s.FindSkill(skill)
	if record == nil {
		record = &Skill{Skill: skill}
		s.skillsByName[skillKey{skill.Name, skill.File}] = record
		s.Skills = append(s.Skills, record)
	}
	return record
}

func (r *skillReader) readCall(c *Call, args rawjson.Value) {
	r.stopAwaiting()
	if skill, found := toolcall.SkillLoaded(c.Block.Tool, args, c.Use, r.custom); found {
		r.asked[c.Block] = skill
		if c.Effect != toolcall.Read {
			c.Effect = toolcall.Lookup // whatever the tool is called, a load may be repeated
		}
	} else if skills := toolcall.SkillsShown(c.Block.Tool, args, c.Use); skills != nil {
		r.shown[c.Block] = skills
	}
}

// readResult reports whether the result belongs to a skill that did load.
func (r *skillReader) readResult(b *transcript.Block) bool {
	r.addShared(r.shown[b.Pair], b)
	skill, wasAsked := r.asked[b.Pair]
	if !wasAsked || b.Failed {
		return false
	}
	text := r.session.Output(b)
	switch load := skill.LoadOf(text); {
	case load == agents.Launched:
		r.awaited = append(r.awaited, launch{skill, b.Pair})
		r.session.meanings[b.Index].Class = KeptOutput
		return true
	case load == agents.Repeated:
		r.addRepeat(skill, b)
	case load == agents.Loaded && !toolcall.Refused(string(text)):
		const longerThanAnyMarker = 4096
		r.addLoad(launch{skill, b.Pair}, b, string(text[:min(len(text), longerThanAnyMarker)]))
		return true
	}
	return false
}

func (r *skillReader) readCommand(b *transcript.Block, text string) {
	if skill, found := agents.SkillOfCommand(text); found {
		r.awaited = []launch{{skill, b}}
	}
}

// readSegment finds the skills in one segment of a user message.
func (r *skillReader) readSegment(b *transcript.Block, segment agents.Segment) {
	switch segment.Kind {
	case agents.Notice:
		if agents.CancelsLaunch(segment.Text) {
			r.stopAwaiting()
		}
		r.addShared(agents.RestoredSkills(segment.Text), b)
	case agents.Words:
		for _, inner := range agents.Within(segment.Text) {
			r.addShared(r.skillsOf(inner.Reloads), b)
		}
	default:
		r.addShared(r.skillsOf(segment.Reloads), b)
	}
}

// skillsOf names skills as their markers will, so that a later compaction takes them for the same ones.
func (r *skillReader) skillsOf(reloads []agents.ReloadCall) []agents.Skill {
	var skills []agents.Skill
	for _, reload := range reloads {
		if skill, found := toolcall.SkillOfMarker(reload.String(), r.custom); found {
			skills = append(skills, skill)
		}
	}
	return skills
}

// readMarkers reads the reload calls of an earlier handoff.
func (r *skillReader) readMarkers(reloads []string) {
	for _, reload := range reloads {
		if skill, found := toolcall.SkillOfMarker(reload, r.custom); found {
			r.recordOf(skill).MarkedInHandoff = true
		}
	}
}

func (r *skillReader) awaitsBody(text string) bool {
	if len(r.awaited) == 0 {
		return false
	}
	skill := r.awaited[0].skill
	wasPruned, _ := notes.ReadPrunedSkill(skill, text)
	return wasPruned || skill.MayBeBody(text)
}

func (r *skillReader) stopAwaiting() { r.awaited = nil }

// readBody takes user text for the next awaited body, and returns the block that asked for it.
func (r *skillReader) readBody(b *transcript.Block, text string) *transcript.Block {
	next := r.awaited[0]
	r.awaited = r.awaited[1:]
	if agents.PointsToEarlierCopy([]byte(text)) {
		r.session.meanings[b.Index].Class = Output
		r.addRepeat(next.skill, b)
	} else {
		r.addLoad(next, b, text)
	}
	return next.by
}

// addRepeat records a load that returned no body. It still shows that the agent needs the skill.
func (r *skillReader) addRepeat(skill agents.Skill, b *transcript.Block) {
	if r.session.FindSkill(skill) == nil {
		return
	}
	record := r.countLoad(skill, b)
	copies := record.Bodies
	if len(copies) == 0 {
		copies = record.Shared
	}
	if len(copies) > 0 {
		r.session.addPointer(b, copies[len(copies)-1])
	}
}

func (r *skillReader) addLoad(load launch, b *transcript.Block, text string) {
	record := r.countLoad(load.skill, b)
	meaning := &r.session.meanings[b.Index]
	meaning.Skill = record
	r.session.meanings[load.by.Index].Invokes = b
	switch stubbed, marked := notes.ReadPrunedSkill(load.skill, text); {
	case r.session.Hidden(b):
	case marked:
		meaning.Class = SkillMarker
		record.Markers = append(record.Markers, b)
	case stubbed, agents.WasCollapsed(text):
		meaning.Class = Stub // another compactor left no marker, so the handoff gets one
	default:
		meaning.Class = SkillBody
		record.Bodies = append(record.Bodies, b)
		record.LoadedBy = load.by
	}
}

func (r *skillReader) addShared(skills []agents.Skill, b *transcript.Block) {
	if len(skills) == 0 {
		return
	}
	s := r.session
	s.meanings[b.Index].SharesSkills = true
	// A result that was cut short may have lost any of them.
	whole := !s.Hidden(b) && !isStub(s, b) && !bytes.Contains(b.Escaped(), []byte(notes.CutPhrase))
	for _, skill := range skills {
		record := r.countLoad(skill, b)
		if whole {
			record.Shared = append(record.Shared, b)
		}
	}
}

func (r *skillReader) countLoad(skill agents.Skill, b *transcript.Block) *Skill {
	record := r.recordOf(skill)
	record.loads++
	record.lastLoad = b.Index
	return record
}
