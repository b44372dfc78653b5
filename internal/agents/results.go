package agents

import (
	"regexp"
	"slices"
	"strings"
)

// Results describes how agents word the results of their tools. Every field is optional.
type Results struct {
	// pollTools look at, feed or stop something that an earlier call left running.
	pollTools []string

	// Frames start the lines that stand before or after a command's output, and say nothing of its ending.
	Frames []string
	// OutputLabels end the frame before the output, which may start on the same line.
	OutputLabels []string
	// CommandEchoes enclose the frame that repeats the command, which may have many lines.
	CommandEchoes []Enclosure
	// ExitLabels, RunningLabels and FailureLabels start a line of the frame that says how the call stands.
	ExitLabels    []string
	RunningLabels []RunningLabel
	FailureLabels []string
	// EndNotices start a message which says that something running has ended.
	EndNotices []string

	// FailureOpenings start the result of a call that failed. They and the rest are in lower case.
	FailureOpenings []string
	// Refusals start the result of a call that did not run. After a signal of failure, they may stand near its start.
	Refusals []string
	// Interruptions start the first or last line of the result of a call that was stopped.
	Interruptions []string
}

// Wordings returns those of all agents together. The caller must not change them.
func Wordings() *Results { return &known.results }

// Enclosure is text that runs from Start to End.
type Enclosure struct{ Start, End string }

// RunningLabel starts a line which says that a call goes on.
type RunningLabel struct {
	Start string
	// BeforeHandle precedes the id of what is running, and Kind is the agent's word for that id.
	BeforeHandle, Kind string
}

var handle = regexp.MustCompile(`^[\w-]+`)

// HandleIn returns the id that a text with this label gives, after the word for it, or "".
func (l RunningLabel) HandleIn(text string) string {
	const searched = 400
	_, rest, found := strings.Cut(text[:min(len(text), searched)], l.BeforeHandle)
	if !found || l.BeforeHandle == "" {
		return ""
	}
	return l.Kind + " " + handle.FindString(rest)
}

// add appends one agent's wordings. A new field needs a line here.
func (all *Results) add(r Results) {
	all.pollTools = append(all.pollTools, r.pollTools...)
	all.Frames = append(all.Frames, r.Frames...)
	all.OutputLabels = append(all.OutputLabels, r.OutputLabels...)
	all.CommandEchoes = append(all.CommandEchoes, r.CommandEchoes...)
	all.ExitLabels = append(all.ExitLabels, r.ExitLabels...)
	all.RunningLabels = append(all.RunningLabels, r.RunningLabels...)
	all.FailureLabels = append(all.FailureLabels, r.FailureLabels...)
	all.EndNotices = append(all.EndNotices, r.EndNotices...)
	all.FailureOpenings = append(all.FailureOpenings, r.FailureOpenings...)
	all.Refusals = append(all.Refusals, r.Refusals...)
	all.Interruptions = append(all.Interruptions, r.Interruptions...)
}

// IsPollTool reports whether a tool looks at, feeds or stops something that an earlier call left running.
func IsPollTool(tool string) bool { return slices.Contains(known.results.pollTools, tool) }
