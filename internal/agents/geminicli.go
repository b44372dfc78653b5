package agents

import (
	"bytes"
	"strings"
)

func init() {
	register(agent{
		name:            "Gemini CLI",
		summaryRequests: []string{"reason in your scratchpad. Then, generate"},
		skillTools:      []skillTool{{tool: "activate_skill", nameArg: "name"}},
		todoTools:       []todoTool{{tool: "write_todos", listArg: "todos", textKey: "description"}},
		askTools:        []string{"ask_user"},
		userPhrases:     []string{"Plan rejected. User feedback:"},
		// This holds the project's GEMINI.md.
		injections: []injection{
			{start: "<session_context>", end: "</session_context>", kind: Instruction, newestWins: true},
			{start: "<hook_context>", end: "</hook_context>", kind: Instruction, appended: true},
			{start: "System: Potential loop detected.", kind: Notice},
		},
		results: Results{
			Frames: []string{
				"Directory: ", "Error: (none)", "Signal: (none)", "Background PIDs: (none)", "Process Group PGID:",
			},
			CommandEchoes: []Enclosure{{"Command: ", "\nDirectory: "}},
			ExitLabels:    []string{"Exit Code:"},
			RunningLabels: []RunningLabel{{"Command moved to background", "PID: ", "pid"}},
			Refusals: []string{
				"user did not allow tool call",
				"[operation cancelled] reason: user did not allow",
				"tool execution denied by policy",
			},
			Interruptions: []string{"[operation cancelled]", "command was automatically cancelled"},
		},
	})
}

// Once its history has 256 KiB, Gemini CLI keeps only the first 2,048 bytes of older results. No setting stops that.

// LastingResultBytes takes a session's first user text. It returns how
// many bytes of a result the agent will never change, or 0 if it keeps them all.
func LastingResultBytes(opening []byte) int {
	const beforeAnyCut = 1900 // the cut falls between whole characters
	if bytes.Contains(opening[:min(len(opening), 100)], []byte("This is the Gemini CLI.")) {
		return beforeAnyCut
	}
	return 0
}

// WasCollapsed reports whether the agent has kept only the start of a result.
func WasCollapsed(result string) bool {
	lastLine := result[strings.LastIndexByte(result, '\n')+1:]
	return strings.HasPrefix(lastLine, "... [Tool output collapsed from previous turn:")
}
