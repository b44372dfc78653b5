package draft

import (
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/pipeline/analysis"
	"github.com/compactd/compactd/internal/tokens"
	"github.com/compactd/compactd/internal/transcript"
)

// Phases ask for the size after every edit, and few edits change compactd's own text. So its
// measurement is remembered together with the inputs that it came from, and nothing has to clear it.

// changes counts the edits that can change compactd's own text.
type changes struct {
	// skillsLost counts edits that take a skill's text. They add a marker, so the notes can only grow.
	skillsLost int
	// others counts the remaining edits, after which the notes may be shorter.
	others int
}

// count records that a block is about to change.
func (c *changes) count(block analysis.Meaning, now *transcript.View) {
	switch {
	case block.Class == analysis.SkillMarker && block.Skill.Available(now):
		c.others++ // the Skill Safety Rule leaves with the last marker
	case block.Skill != nil || block.SharesSkills:
		c.skillsLost++
	}
}

// notesInputs is all that compactd's own text depends on, of what edits can change.
type notesInputs struct {
	changes    changes
	needsFrame bool
}

// measurement describes compactd's own text: the handoff, the snapshot and the rule.
type measurement struct {
	taken  bool
	inputs notesInputs

	layout transcript.Layout
	tokens int
}

func (d *Draft) measureNotes() measurement {
	inputs := notesInputs{d.state.changes, d.needsFrame()}
	if last := d.state.measured; last.taken && last.inputs == inputs {
		return last
	}
	layout := d.layout(notes.Quotes{})
	m := measurement{taken: true, inputs: inputs, layout: layout}
	for _, text := range []string{layout.System, layout.First, layout.Last} {
		if text != "" {
			m.tokens += tokens.Estimate(text) + transcript.AddedTokens
		}
	}
	d.state.measured = m
	return m
}

// notesAtLeast is a lower bound that needs no new measurement. Without it, pruning
// a thousand skills would write and measure a thousand markers a thousand times.
func (d *Draft) notesAtLeast() int {
	last := d.state.measured
	now := notesInputs{d.state.changes, d.needsFrame()}
	now.changes.skillsLost = last.inputs.changes.skillsLost
	if last.inputs == now {
		return last.tokens
	}
	return 0
}

// SectionOverhead is what adding a section to the handoff costs beyond the section itself.
func (d *Draft) SectionOverhead() int {
	// The first test spares a measurement, which takes long if there are many skills.
	if d.needsFrame() || d.measureNotes().layout.First != "" {
		return separatorTokens
	}
	return tokens.Estimate(notes.Frame(nil)) + transcript.AddedTokens + separatorTokens
}
