package agents

import "slices"

// results describes how one agent words the results of its tools. Every field is optional.
type results struct {
	// scriptTools take JavaScript that calls other tools as tools.NAME(arguments).
	scriptTools []string
	// pollTools look at, feed or stop something that an earlier call left running.
	pollTools []string
	// startTools start another agent, and answer with its id at once.
	startTools []string

	// frames start the lines that the agent puts before or after a command's output.
	frames []string
	// outputLabels end the frame before the output, which may start on the same line.
	outputLabels []string
	// commandEchoes enclose the frame that repeats the command, which may have many lines.
	commandEchoes []Enclosure
	// exitLabels start a line of the frame that gives the exit code.
	exitLabels []string
	// runningLabels start a line of the frame that says that the call goes on.
	runningLabels []RunningLabel
	// failureLabels start a line of the frame that says that the call failed.
	failureLabels []string
	// appendices enclose what the agent appends to a result. One with no End runs to the result's end.
	appendices []Enclosure
	// endNotices start a message which says that something running has ended.
	endNotices []string

	// failureOpenings start the result of a call that failed. They and the rest are in lower case.
	failureOpenings []string
	// refusals are near the start of the result of a call that did not run.
	refusals []string
	// interruptions start the first or last line of the result of a call that was stopped.
	interruptions []string
}

// Enclosure is text that runs from Start to End.
type Enclosure struct{ Start, End string }

// RunningLabel starts a line which says that a call goes on.
type RunningLabel struct {
	Start string
	// BeforeHandle precedes the handle in that line, and Kind is the agent's word for the handle.
	BeforeHandle, Kind string
}

var claudeCodeResults = results{
	pollTools:  []string{"BashOutput", "TaskOutput", "KillShell", "KillBash", "TaskStop"},
	frames:     []string{"(Bash completed with no output)", "Shell cwd was reset", "<persisted-output>"},
	exitLabels: []string{"Exit code", "<exit_code>"},
	runningLabels: []RunningLabel{
		{"Command running in background", "ID: ", "background id"},
		{"Command did not complete within", "ID: ", "background id"},
		{"Command was manually backgrounded", "ID: ", "background id"},
		{"Async agent launched", "agentId: ", "agent id"},
		{Start: "<status>running"},
	},
	appendices:      []Enclosure{{"<system-reminder>", "</system-reminder>"}},
	endNotices:      []string{"<task-notification>"},
	failureOpenings: []string{"<tool_use_error>", "file does not exist"},
	refusals: []string{
		"the user doesn't want to proceed", "the user doesn't want to take this action", "requested permissions to",
		"permission to use ", "permission for this action", "while in plan mode", "no such tool available",
		"sibling tool call errored", "cancelled: parallel tool call", "this command requires approval",
	},
	interruptions: []string{"[request interrupted", "interrupted by user", "<error>command was aborted"},
}

var codexResults = results{
	scriptTools: []string{"exec"},
	pollTools:   []string{"write_stdin", "wait", "wait_agent", "close_agent"},
	startTools:  []string{"spawn_agent"},
	frames: []string{
		"Chunk ID:", "Wall time", "Original token count:", "Script completed", "Script error:", "Total output lines:",
		"Warning: truncated output",
	},
	outputLabels:  []string{"Output:"},
	commandEchoes: []Enclosure{{"Command: ", "\nChunk ID:"}},
	exitLabels:    []string{"Process exited with code", "Exit code:"},
	runningLabels: []RunningLabel{
		{"Process running with session", "ID ", "session id"},
		{"Script running with cell", "ID ", "cell id"},
	},
	failureLabels:   []string{"Script failed"},
	endNotices:      []string{"<subagent_notification>"},
	failureOpenings: []string{"apply_patch verification failed", "exec_command failed", "write_stdin failed"},
	refusals:        []string{`"rejected(`, "exec command rejected", "patch rejected", "unsupported call"},
	interruptions:   []string{"aborted", "script terminated"},
}

var droidResults = results{exitLabels: []string{"[Process exited with code"}}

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

var hermesResults = results{
	pollTools: []string{"process"},
	appendices: []Enclosure{
		{Start: "[Subdirectory context discovered:"},
		{"[OUT-OF-BAND USER MESSAGE", "[/OUT-OF-BAND USER MESSAGE]"},
	},
	endNotices:    []string{"[IMPORTANT: Background process"},
	refusals:      []string{"[tool execution skipped", "blocked: "},
	interruptions: []string{"[command interrupted", "[result unavailable"},
}

var openCodeResults = results{
	frames:        []string{"<bash_metadata>", "</bash_metadata>"},
	refusals:      []string{"the user rejected permission", "the user has specified a rule which prevents"},
	interruptions: []string{"bash tool terminated command", "user aborted the command"},
}

var openHandsResults = results{
	frames:          []string{"[Current working directory", "[Python interpreter"},
	exitLabels:      []string{"[Command finished with exit code", "[The command completed with exit code"},
	runningLabels:   []RunningLabel{{Start: "[The command has no new output"}},
	failureOpenings: []string{"no replacement was performed"},
	interruptions:   []string{"[the command timed out"},
}

var piResults = results{
	frames:        []string{"(no output)"},
	exitLabels:    []string{"Command exited with code"},
	refusals:      []string{"skipped due to queued user message"},
	interruptions: []string{"no result provided"},
}

var sweAgentResults = results{
	frames: []string{
		"</output>", "(Open file:", "(Current directory:", "bash-$", "Your command ran successfully and did not",
	},
	outputLabels: []string{"<output>", "OBSERVATION:"},
	exitLabels:   []string{"<returncode>"},
}

// knownResults joins the wordings of all agents.
var knownResults = joinResults(
	claudeCodeResults, codexResults, droidResults, geminiCLIResults, hermesResults, openCodeResults,
	openHandsResults, piResults, sweAgentResults,
)

func joinResults(each ...results) (all results) {
	for _, r := range each {
		all.scriptTools = append(all.scriptTools, r.scriptTools...)
		all.pollTools = append(all.pollTools, r.pollTools...)
		all.startTools = append(all.startTools, r.startTools...)
		all.frames = append(all.frames, r.frames...)
		all.outputLabels = append(all.outputLabels, r.outputLabels...)
		all.commandEchoes = append(all.commandEchoes, r.commandEchoes...)
		all.exitLabels = append(all.exitLabels, r.exitLabels...)
		all.runningLabels = append(all.runningLabels, r.runningLabels...)
		all.failureLabels = append(all.failureLabels, r.failureLabels...)
		all.appendices = append(all.appendices, r.appendices...)
		all.endNotices = append(all.endNotices, r.endNotices...)
		all.failureOpenings = append(all.failureOpenings, r.failureOpenings...)
		all.refusals = append(all.refusals, r.refusals...)
		all.interruptions = append(all.interruptions, r.interruptions...)
	}
	return all
}

// IsScriptTool reports whether a tool takes JavaScript that calls other tools.
func IsScriptTool(tool string) bool { return slices.Contains(knownResults.scriptTools, tool) }

// IsPollTool reports whether a tool looks at, feeds or stops something that an earlier call left running.
func IsPollTool(tool string) bool { return slices.Contains(knownResults.pollTools, tool) }

// IsStartTool reports whether a tool starts another agent and answers with its id.
func IsStartTool(tool string) bool { return slices.Contains(knownResults.startTools, tool) }

// ResultFrames start the lines that agents put around a command's output, and that say nothing of its ending.
func ResultFrames() []string { return knownResults.frames }

// OutputLabels stand right before a command's output.
func OutputLabels() []string { return knownResults.outputLabels }

// CommandEchoes enclose the start of a result that repeats the command.
func CommandEchoes() []Enclosure { return knownResults.commandEchoes }

// ExitLabels start a line that gives an exit code.
func ExitLabels() []string { return knownResults.exitLabels }

// RunningLabels start a line which says that a call goes on.
func RunningLabels() []RunningLabel { return knownResults.runningLabels }

// FailureLabels start a line before the output which says that the call failed.
func FailureLabels() []string { return knownResults.failureLabels }

// ResultAppendices enclose what agents append to a result.
func ResultAppendices() []Enclosure { return knownResults.appendices }

// EndNotices start a message which says that something running has ended.
func EndNotices() []string { return knownResults.endNotices }

// FailureOpenings start the result of a call that failed, in lower case.
func FailureOpenings() []string { return knownResults.failureOpenings }

// Refusals are near the start of the result of a call that did not run, in lower case.
func Refusals() []string { return knownResults.refusals }

// Interruptions start the first or last line of the result of a call that was stopped, in lower case.
func Interruptions() []string { return knownResults.interruptions }

// ScriptFor returns the script that calls one tool and prints its result. The arguments are JSON.
func ScriptFor(tool, args string) string { return "text(await tools." + tool + "(" + args + "));" }
