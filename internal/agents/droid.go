package agents

// Droid shares the names Skill and TodoWrite with Claude Code, whose entries read both forms.
func init() {
	register(agent{
		name:        "Droid",
		askTools:    []string{"AskUser"},
		userPhrases: []string{`"userComment":`},
		results:     Results{ExitLabels: []string{"[Process exited with code"}},
	})
}
