package agents

// Codex has no skill tool. It reads a SKILL.md, which package toolcall recognises
// for any agent, or is given its text when the user writes $name.
func init() {
	register(agent{
		name:            "Codex",
		summaryRequests: []string{"CONTEXT CHECKPOINT COMPACTION"},
		todoTools:       []todoTool{{tool: "update_plan", listArg: "plan", textKey: "step"}},
		askTools:        []string{"request_user_input"},
		delegateTools:   []string{"spawn_agent", "wait_agent", "close_agent"},
		injections: append(
			elements(Notice, "subagent_notification", "turn_aborted", "user_shell_command",
				"current_time_reminder", "image_resize_notice"),
			injection{start: "<hook_prompt", end: "</hook_prompt>", kind: Notice},
			injection{start: "<goal_context>", end: "</goal_context>", kind: Instruction},
			injection{start: "<codex_internal_context", end: "</codex_internal_context>", kind: Instruction},
			// A later environment gives only what has changed, so it replaces no earlier one.
			injection{start: "<environment_context>", end: "</environment_context>", kind: Instruction},
			injection{start: "<user_instructions>", end: "</user_instructions>", kind: Instruction, newestWins: true},
			injection{start: "# AGENTS.md instructions", end: "</INSTRUCTIONS>", kind: Instruction, newestWins: true},
			injection{start: "# AGENTS.md instructions", kind: Instruction},
			injection{start: "<command_sessions>", end: "</command_sessions>", kind: Instruction, newestWins: true},
			injection{start: "<skill>", end: "</skill>", kind: SkillText, refine: readCodexSkill},
		),
		summaryPrefixes: []string{"Another language model started to solve this problem"},
		results: Results{
			pollTools: []string{"write_stdin", "wait", "wait_agent", "close_agent"},
			Frames: []string{
				"Chunk ID:", "Wall time", "Original token count:", "Script completed", "Script error:",
				"Total output lines:", "Warning: truncated output",
			},
			OutputLabels:  []string{"Output:"},
			CommandEchoes: []Enclosure{{"Command: ", "\nChunk ID:"}},
			ExitLabels:    []string{"Process exited with code", "Exit code:"},
			RunningLabels: []RunningLabel{
				{"Process running with session", "ID ", "session id"},
				{"Script running with cell", "ID ", "cell id"},
			},
			FailureLabels:   []string{"Script failed"},
			EndNotices:      []string{"<subagent_notification>"},
			FailureOpenings: []string{"apply_patch verification failed", "exec_command failed", "write_stdin failed"},
			Refusals:        []string{`"rejected(`, "exec command rejected", "patch rejected", "unsupported call"},
			Interruptions:   []string{"aborted", "script terminated"},
		},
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

// IsScriptTool reports whether a tool takes JavaScript that calls other tools, as tools.NAME(arguments).
func IsScriptTool(tool string) bool { return tool == "exec" }

// The result of a script opens with ScriptStatus, and with ScriptCompleted if the script got to its end.
const (
	ScriptStatus    = "Script "
	ScriptCompleted = "Script completed"
)

// ScriptFor returns the script that calls one tool and prints its result. The arguments are JSON.
func ScriptFor(tool, args string) string { return "text(await tools." + tool + "(" + args + "));" }
