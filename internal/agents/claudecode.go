package agents

func init() {
	register(agent{
		name: "Claude Code",
		skillTools: []skillTool{{
			tool:         "Skill",
			nameArg:      "skill",
			launchPrefix: "Launching skill",
			slash: slashCommands{
				prefix:  "<command-",
				nameTag: "<command-name>",
				builtIn: []string{
					"clear", "compact", "config", "context", "cost", "exit", "help", "login", "mcp", "model",
					"permissions", "resume", "status",
				},
			},
			cancelPhrases:   []string{"<local-command-", "[Request interrupted"},
			restoredPhrase:  "The following skills were invoked",
			restoredHeading: "### Skill: ",
		}},
		todoTools: []todoTool{
			{tool: "TodoWrite", listArg: "todos", textKey: "content", idKey: "id"},
			{tool: "TaskCreate", style: createsItem, textKey: "subject"},
			{tool: "TaskUpdate", style: updatesItem, textKey: "subject", idKey: "taskId"},
		},
		askTools:      []string{"AskUserQuestion"},
		delegateTools: []string{"Task", "Agent", "TaskOutput"},
		userPhrases:   []string{"To tell you how to proceed, the user said"},
		machineTags: []string{
			"system-reminder", "local-command-stdout", "local-command-stderr", "local-command-caveat",
			"bash-input", "bash-stdout", "bash-stderr", "task-notification",
			"ide_opened_file", "ide_selection", "ide_diagnostics",
		},
		machinePrefixes: []string{"[Request interrupted", "Caveat: The messages below were generated"},
		summaryPrefixes: []string{"This session is being continued from a previous conversation"},
		stubPrefixes:    []string{"[Old tool result"},
		framingPrefixes: []string{"Exit code"},
		failurePrefixes: []string{"<tool_use_error>"},
	})
}
