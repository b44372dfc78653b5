package agents

// Codex has no skill tool. It reads a SKILL.md, which package toolcall recognises
// for any agent, or is given its text when the user writes $name.
func init() {
	register(agent{
		name:          "Codex",
		todoTools:     []todoTool{{tool: "update_plan", listArg: "plan", textKey: "step"}},
		askTools:      []string{"request_user_input"},
		delegateTools: []string{"spawn_agent", "wait_agent", "close_agent"},
		injections: append(
			elements(Notice, "subagent_notification", "turn_aborted", "user_shell_command"),
			// A later environment gives only what has changed, so it replaces no earlier one.
			injection{start: "<environment_context>", end: "</environment_context>", kind: Instruction},
			injection{start: "<user_instructions>", end: "</user_instructions>", kind: Instruction, newestWins: true},
			injection{start: "# AGENTS.md instructions", end: "</INSTRUCTIONS>", kind: Instruction, newestWins: true},
			injection{start: "# AGENTS.md instructions", kind: Instruction},
			injection{start: "<command_sessions>", end: "</command_sessions>", kind: Instruction, newestWins: true},
			injection{start: "<skill>", end: "</skill>", kind: SkillText, refine: readCodexSkill},
		),
		summaryPrefixes: []string{"Another language model started to solve this problem"},
		framingPrefixes: []string{
			"Command: ", "Chunk ID:", "Wall time:", "Original token count:", "Output:", "Process exited",
		},
		failurePrefixes: []string{"apply_patch verification failed"},
	})
}

func readCodexSkill(skill Segment) []Segment {
	if path := between(skill.Text, "<path>", "</path>"); path != "" {
		skill.Reloads = []ReloadCall{{"exec_command", []Argument{{"cmd", `cat "` + path + `"`}}}}
	} else {
		skill.Kind = Instruction // nothing says how to load it again, so it stays
	}
	return []Segment{skill}
}
