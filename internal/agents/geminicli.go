package agents

func init() {
	register(agent{
		name:       "Gemini CLI",
		skillTools: []skillTool{{tool: "activate_skill", nameArg: "name"}},
		todoTools:  []todoTool{{tool: "write_todos", listArg: "todos", textKey: "description"}},
		askTools:   []string{"ask_user"},
		results:    geminiCLIResults,
	})
}

var geminiCLIResults = results{
	frames: []string{
		"Directory: ", "Error: (none)", "Signal: (none)", "Background PIDs: (none)", "Process Group PGID:",
	},
	commandEchoes: []Enclosure{{"Command: ", "\nDirectory: "}},
	exitLabels:    []string{"Exit Code:"},
	runningLabels: []RunningLabel{{"Command moved to background", "PID: ", "pid"}},
	refusals:      []string{"user did not allow tool call", "tool execution denied by policy"},
	interruptions: []string{"[operation cancelled]", "command was automatically cancelled"},
}
