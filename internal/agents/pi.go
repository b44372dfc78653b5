package agents

func init() {
	register(agent{
		name:            "pi",
		injections:      []injection{{start: `<skill name="`, end: "</skill>", kind: SkillText, refine: readPiSkill}},
		summaryPrefixes: []string{"The conversation history before this point was compacted"},
		results: Results{
			Frames:        []string{"(no output)"},
			ExitLabels:    []string{"Command exited with code"},
			Refusals:      []string{"skipped due to queued user message"},
			Interruptions: []string{"no result provided", "command aborted", "operation aborted"},
		},
	})
}

func readPiSkill(skill Segment) []Segment {
	if path := between(firstLine(skill.Text), ` location="`, `"`); path != "" {
		skill.Reloads = []ReloadCall{{"read", []Argument{{"path", path}}}}
	} else {
		skill.Kind = Instruction // nothing says how to load it again, so it stays
	}
	return []Segment{skill}
}
