package agents

// Codex has no skill tool. It reads a SKILL.md, which package toolcall recognises for any agent.
func init() {
	register(agent{
		name:          "Codex",
		todoTools:     []todoTool{{tool: "update_plan", listArg: "plan", textKey: "step"}},
		askTools:      []string{"request_user_input"},
		delegateTools: []string{"spawn_agent", "wait_agent", "close_agent"},
		machineTags:   []string{"environment_context", "subagent_notification", "turn_aborted", "user_shell_command"},
		instructionPrefixes: []string{
			"# AGENTS.md instructions", "<user_instructions>", "Another language model started to solve this problem",
		},
		framingPrefixes: []string{
			"Command: ", "Chunk ID:", "Wall time:", "Original token count:", "Output:", "Process exited",
		},
		failurePrefixes: []string{"apply_patch verification failed"},
	})
}
