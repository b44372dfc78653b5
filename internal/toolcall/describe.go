// Package toolcall says what a tool call does ([Describe]) and how it ended ([Judge]). It is pure.
package toolcall

import (
	"strings"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/notes"
	"github.com/compactd/compactd/internal/rawjson"
	"github.com/compactd/compactd/internal/secrets"
)

// Effect is what a call does, which decides how much its result is worth keeping.
type Effect uint8

// The effects.
const (
	// Unknown is a tool that is not recognised. It may have acted, so its result is kept like a receipt.
	Unknown Effect = iota
	// Act is known to change the world, and its result is a receipt.
	Act
	// Read shows files, and Lookup any other data. Both can simply be repeated.
	Read
	Lookup
	// Write changes files.
	Write
	// Run is a command that may do anything.
	Run
	// Delegate returns another agent's report.
	Delegate
	// Ask returns the user's words.
	Ask
	// Plan keeps the task list, and Think only talks to itself.
	Plan
	Think
	// Recall reads archived text back.
	Recall
)

// Use describes one call.
type Use struct {
	Effect Effect
	// Subject is what the call ran on: a path, a command, or its first arguments.
	// It may hold secrets, so write it only through [Use.Label] or [Excerpt].
	Subject string
	// Paths are the files that it read or, if its effect is Write, wrote.
	Paths []string
	// Changed are the files that it changes if it succeeds, through the shell too.
	Changed []string
	// Nested are the calls that a script makes, in the order written.
	Nested []NestedCall
	// Program is a command without its filters and redirects: "go test ./..." for "go test ./... | tail".
	// It is empty for a command that only shows or edits files.
	Program string
	// Runs are the parts of Program that a command runs unless one before them fails, in order.
	Runs []string
	// Handles name what earlier calls left running, and this one looks at or stops.
	Handles []string

	traits trait
	// whole are the Paths that a command shows in full.
	whole []string
	// kills are the processes that a command ends by their names.
	kills []processPattern
}

// trait is something about a call that decides how its result is read.
type trait uint8

const (
	// isCommand is a call whose result is what a process printed.
	isCommand trait = 1 << iota
	// isScript is a call whose result may hold the results of several others.
	isScript
	// asksQuestion is a command that ends in a program for which exit code 1 means "no", such as grep.
	asksQuestion
	// hidesExit is a command whose exit code can be 0 although a part of it failed.
	hidesExit
	// detaches is a call that leaves its work running.
	detaches
	// cancels is a call for which "cancelled" is the wanted result.
	cancels
	// stops is a call that ends what its Handles name.
	stops
)

func (u Use) has(t trait) bool { return u.traits&t != 0 }

// IsCommand reports whether the result is what a process printed.
func (u Use) IsCommand() bool { return u.has(isCommand) }

// onlyLooks reports whether the result is data, which may speak of anything.
func (u Use) onlyLooks() bool { return u.Effect == Read || u.Effect == Lookup || u.Effect == Recall }

// NestedCall is a call that a script makes.
type NestedCall struct {
	Tool string
	// Args is JSON, and holds as much of the arguments as is literal.
	Args rawjson.Value
	// Computed is true when some of the arguments are not literal, and so missing from Args.
	Computed bool
	// Conditional is true when the script can get to its end without making the call.
	Conditional bool
	// Leading is true when nothing before the call can have thrown.
	Leading bool
}

// NeedsReceipt reports whether the call may have acted, so that its outcome and ids must outlive it.
func (u Use) NeedsReceipt() bool { return u.Effect == Act || u.Effect == Unknown }

// Label says in one line which tool ran on what, with secrets masked.
func (u Use) Label(tool string) string {
	const maxBytes = 110
	return Excerpt(tool+" "+u.Subject, maxBytes)
}

// Excerpt is [notes.Excerpt] with secrets masked. It masks before it cuts, since half a secret is not recognised.
func Excerpt[Text string | []byte](text Text, limit int) string {
	const margin = 80 // enough of a secret that starts before the limit to recognise it
	if len(text) <= limit+margin {
		return notes.Excerpt(secrets.Mask(string(text)), limit)
	}
	// Close up the spaces first, or they could use up the margin.
	start := notes.Excerpt(string(text[:min(len(text), 4*(limit+margin)+1)]), limit+margin)
	return notes.Excerpt(secrets.Mask(start), limit)
}

// maxSubjectBytes is more than any stub shows.
const maxSubjectBytes = 400

// Describe says what a call does, from the words in the tool's name and from its arguments.
func Describe(tool string, args rawjson.Value) Use {
	if agents.IsScriptTool(tool) {
		if source, ok := scriptSource(args); ok {
			return describeScript(source)
		}
	}
	return describeCall(tool, args)
}

func describeCall(tool string, args rawjson.Value) Use {
	named := readArguments(args)
	if named.routedTool.IsString() && isRouter(tool) {
		return describeRouted(named.routedTool.Text(), named.routedArgs)
	}
	if agents.IsPollTool(tool) {
		return describePoll(tool, args)
	}
	effect, verb := effectOf(tool)
	if agents.IsTodoTool(tool, args) {
		effect = Plan
	}
	if effect == Unknown && named.action.IsString() {
		effect, verb = effectOfAction(named.action.Text())
	}
	file := named.file
	switch {
	case effect == Run && named.command != nil:
		return describeCommand(commandText(named.command))
	case effect == Run && named.code != nil:
		return Use{Effect: Run, Subject: codeSubject(named.code), traits: isCommand}
	case effect == Run:
		effect = Unknown // it runs something other than a command
	case effect == Write && named.command.Is(`"view"`):
		effect = Read
	case effect == Write && !file.IsString():
		if paths := patchedPaths(patchText(args)); paths != nil {
			return Use{Effect: Write, Subject: strings.Join(paths, " "), Paths: paths, Changed: paths}
		}
		effect = Act
	case effect == Act && file.IsString() && changesFile(tool, verb):
		effect = Write
	}
	if effect == Read && !file.IsString() {
		effect = Lookup
	}
	if effect == Read || effect == Write {
		return describeFile(effect, file.Text())
	}
	use := Use{Effect: effect, Subject: summarizeArgs(args)}
	if verb == "cancel" {
		use.traits |= cancels
	}
	if agents.IsStartTool(tool) {
		use.traits |= detaches
	}
	return use
}

func describeFile(effect Effect, path string) Use {
	use := Use{Effect: effect, Subject: path, Paths: []string{path}}
	if effect == Write {
		use.Changed = use.Paths
	}
	return use
}

// describeRouted describes a call that a generic tool passes on, by the tool that it names.
func describeRouted(tool string, args rawjson.Value) Use {
	if args.IsString() {
		args = rawjson.Trim(args.AppendText(nil))
	}
	use := describeCall(tool, args)
	use.Subject = strings.TrimSpace(tool + " " + use.Subject)
	if use.Effect == Plan || use.Effect == Ask {
		use.Effect = Unknown // it only shares its name with one of an agent's own tools
	}
	return use
}

func describePoll(tool string, args rawjson.Value) Use {
	use := Use{Effect: Run, Subject: summarizeArgs(args), Handles: handlesIn(args), traits: isCommand | isScript}
	words := strings.FieldsFunc(splitCamelCase(tool+" "+args.Get("action").Text()), isNotLetter)
	if hasAny(words, "kill", "stop", "close") {
		use.traits |= stops
	}
	switch {
	case agents.IsDelegateTool(tool):
		use.Effect = Delegate
		use.traits &= stops
	case use.Handles == nil:
		return Use{Effect: Unknown, Subject: use.Subject}
	}
	return use
}
