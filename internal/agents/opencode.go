package agents

func init() {
	register(agent{
		name:          "OpenCode",
		skillTools:    []skillTool{{tool: "skill", nameArg: "name"}},
		todoTools:     []todoTool{{tool: "todowrite", listArg: "todos", textKey: "content", idKey: "id"}},
		askTools:      []string{"question"},
		delegateTools: []string{"task"},
		userPhrases:   []string{"this specific tool call with the following feedback"},
		injections: notices(
			"Continue if you have next steps, or stop", "Summarize the task tool output above",
			"The following tool was executed by the user"),
		results: Results{
			Frames:        []string{"<bash_metadata>", "</bash_metadata>"},
			Refusals:      []string{"the user rejected permission", "the user has specified a rule which prevents"},
			Interruptions: []string{"bash tool terminated command", "user aborted the command"},
		},
	})
}
