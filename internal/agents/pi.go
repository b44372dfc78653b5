package agents

func init() {
	register(agent{
		name:            "pi",
		injections:      []injection{{start: `<skill name="`, end: "</skill>", kind: SkillText, refine: readPiSkill}},
		summaryPrefixes: []string{"The conversation history before this point was compacted"},
		results:         piResults,
	})
}

var piResults = results{
	frames:        []string{"(no output)"},
	exitLabels:    []string{"Command exited with code"},
	refusals:      []string{"skipped due to queued user message"},
	interruptions: []string{"no result provided"},
}

func readPiSkill(skill Segment) []Segment {
	if path := between(firstLine(skill.Text), ` location="`, `"`); path != "" {
		skill.Reloads = []ReloadCall{{"read", []Argument{{"path", path}}}}
	} else {
		skill.Kind = Instruction // nothing says how to load it again, so it stays
	}
	return []Segment{skill}
}
