package agents

import (
	"slices"
	"strings"
)

// results describes how one agent words the results of its tools. Every field is optional.
type results struct {
	// scriptTools take JavaScript that calls other tools as tools.NAME(arguments).
	scriptTools []string
	// pollTools look at, feed or stop something that an earlier call left running.
	pollTools []string
	// startTools start another agent, and answer with its id at once.
	startTools []string
	// flaggingTools run commands, and set the provider's error flag from the exit code in place of printing that.
	flaggingTools []string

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
	// scriptStatuses open the result of a script.
	scriptStatuses []ScriptStatus
	// wrapperWords look like identifiers, but belong to the agent's way of calling tools.
	wrapperWords []string

	// failureOpenings start the result of a call that failed. They and the rest are in lower case.
	failureOpenings []string
	// refusals are near the start of the result of a call that did not run.
	refusals []string
	// interruptions start the first or last line of the result of a call that was stopped.
	interruptions []string
}

// Enclosure is text that runs from Start to End.
type Enclosure struct{ Start, End string }

// ScriptStatus is a line that begins with Start, and with Completed if the script got to its end.
type ScriptStatus struct{ Start, Completed string }

// RunningLabel starts a line which says that a call goes on.
type RunningLabel struct {
	Start string
	// BeforeHandle precedes the handle in that line, and Kind is the agent's word for the handle.
	BeforeHandle, Kind string
}

// add appends one agent's wordings. A new field of results needs a line here.
func (all *results) add(r results) {
	all.scriptTools = append(all.scriptTools, r.scriptTools...)
	all.pollTools = append(all.pollTools, r.pollTools...)
	all.startTools = append(all.startTools, r.startTools...)
	all.flaggingTools = append(all.flaggingTools, r.flaggingTools...)
	all.frames = append(all.frames, r.frames...)
	all.outputLabels = append(all.outputLabels, r.outputLabels...)
	all.commandEchoes = append(all.commandEchoes, r.commandEchoes...)
	all.exitLabels = append(all.exitLabels, r.exitLabels...)
	all.runningLabels = append(all.runningLabels, r.runningLabels...)
	all.failureLabels = append(all.failureLabels, r.failureLabels...)
	all.appendices = append(all.appendices, r.appendices...)
	all.endNotices = append(all.endNotices, r.endNotices...)
	all.scriptStatuses = append(all.scriptStatuses, r.scriptStatuses...)
	all.wrapperWords = append(all.wrapperWords, r.wrapperWords...)
	all.failureOpenings = append(all.failureOpenings, r.failureOpenings...)
	all.refusals = append(all.refusals, r.refusals...)
	all.interruptions = append(all.interruptions, r.interruptions...)
}

// IsScriptTool reports whether a tool takes JavaScript that calls other tools.
func IsScriptTool(tool string) bool { return slices.Contains(known.results.scriptTools, tool) }

// IsPollTool reports whether a tool looks at, feeds or stops something that an earlier call left running.
func IsPollTool(tool string) bool { return slices.Contains(known.results.pollTools, tool) }

// IsStartTool reports whether a tool starts another agent and answers with its id.
func IsStartTool(tool string) bool { return slices.Contains(known.results.startTools, tool) }

// FlagsExitCode reports whether an error flag that is expressly false means that the tool's command exited well.
func FlagsExitCode(tool string) bool { return slices.Contains(known.results.flaggingTools, tool) }

// ResultFrames start the lines that agents put around a command's output, and that say nothing of its ending.
func ResultFrames() []string { return known.results.frames }

// OutputLabels stand right before a command's output.
func OutputLabels() []string { return known.results.outputLabels }

// CommandEchoes enclose the start of a result that repeats the command.
func CommandEchoes() []Enclosure { return known.results.commandEchoes }

// ExitLabels start a line that gives an exit code.
func ExitLabels() []string { return known.results.exitLabels }

// RunningLabels start a line which says that a call goes on.
func RunningLabels() []RunningLabel { return known.results.runningLabels }

// FailureLabels start a line before the output which says that the call failed.
func FailureLabels() []string { return known.results.failureLabels }

// ResultAppendices enclose what agents append to a result.
func ResultAppendices() []Enclosure { return known.results.appendices }

// EndNotices start a message which says that something running has ended.
func EndNotices() []string { return known.results.endNotices }

// ScriptStatuses open the result of a script.
func ScriptStatuses() []ScriptStatus { return known.results.scriptStatuses }

// IsWrapperWord reports whether an identifier belongs to the way that tools are called, and not to the work.
func IsWrapperWord(word string) bool {
	for _, prefix := range []string{"tools.", "toolu_", "chatcmpl-"} {
		if strings.HasPrefix(word, prefix) && !strings.Contains(word, "/") && !hasShortExtension(word) {
			return true
		}
	}
	const shortestCallID = 24
	isCallID := strings.HasPrefix(word, "call_") && len(word) >= shortestCallID && strings.Count(word, "_") == 1
	return isCallID || slices.Contains(known.results.wrapperWords, word)
}

// hasShortExtension tells the file "tools.py" from the call "tools.exec_command".
func hasShortExtension(word string) bool {
	const longest = len(".json")
	return strings.Contains(word[max(0, len(word)-longest):], ".")
}

// FailureOpenings start the result of a call that failed, in lower case.
func FailureOpenings() []string { return known.results.failureOpenings }

// Refusals are near the start of the result of a call that did not run, in lower case.
func Refusals() []string { return known.results.refusals }

// Interruptions start the first or last line of the result of a call that was stopped, in lower case.
func Interruptions() []string { return known.results.interruptions }

// ScriptFor returns the script that calls one tool and prints its result. The arguments are JSON.
func ScriptFor(tool, args string) string { return "text(await tools." + tool + "(" + args + "));" }
