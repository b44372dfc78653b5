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
	// Unknown is a tool that is not recognised. It may have acted.
	Unknown Effect = iota
	// Act is known to have an effect outside the working folder, such as a refund or a push.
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
	// Paths are the files that it read or, if its effect is Write, edited or deleted.
	Paths []string
	// Written are the files that it writes if it succeeds, through the shell too.
	Written []string
	// Nested are the calls that a script makes, in the order written.
	Nested []NestedCall

	// isCommand is true if the result is what a process printed, and isScript if it may hold several such results.
	isCommand, isScript bool
	// hidesExit is true if the call can exit with 0 although a part of it failed, as "make | tail" can.
	hidesExit bool
	// whole are the files that a command shows in full, as it names them.
	whole []string
}

// OnlyReads reports whether the call changes nothing, so that it can simply be made again.
func (u Use) OnlyReads() bool { return u.Effect == Read || u.Effect == Lookup || u.Effect == Recall }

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

// MayAct reports whether the call may have an effect outside the working folder.
func (u Use) MayAct() bool { return u.Effect == Act || u.Effect == Unknown }

// Label says in one line which tool ran on what, with secrets masked.
func (u Use) Label(tool string) string {
	const maxBytes, longestPath = 110, 240
	if len(u.Paths) == 1 && u.Subject == u.Paths[0] {
		return Excerpt(tool+" "+u.Subject, longestPath) // a path says least at its start
	}
	return Excerpt(tool+" "+u.Subject, maxBytes)
}

// Excerpt is [notes.Excerpt] with secrets masked. It masks before it cuts, since half a secret is not recognised.
func Excerpt(text string, limit int) string {
	const margin = 80 // enough of a secret that starts before the limit to recognise it
	if len(text) <= limit+margin {
		return notes.Excerpt(secrets.Mask(text), limit)
	}
	// Close up the spaces first, or they could use up the margin.
	start := notes.Excerpt(text, limit+margin)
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
	effect, verb := effectOf(tool)
	switch {
	case agents.IsTodoTool(tool, args):
		effect = Plan
	case agents.IsPollTool(tool) && effect != Delegate:
		return Use{Effect: Run, Subject: summarizeArgs(args), isCommand: true, isScript: true}
	case effect == Unknown && named.action.IsString():
		effect, verb = effectOfAction(named.action.Text())
	}

	file := named.file
	switch {
	case effect == Run && named.command != nil:
		return describeCommand(commandText(named.command), workingFolder(args))
	case effect == Run && named.code != nil:
		return Use{Effect: Run, Subject: shortSubject(named.code.Text()), isCommand: true}
	case effect == Run:
		effect = Unknown // it runs something other than a command
	case effect == Write && named.command.Is(`"view"`):
		effect = Read
	case effect == Write && !file.IsString():
		if named, written := patchedPaths(patchText(args)); named != nil {
			return Use{Effect: Write, Subject: strings.Join(named, " "), Paths: named, Written: written}
		}
		effect = Act
	case effect == Act && file.IsString() && changesFile(tool, verb):
		effect = Write
	}
	if effect == Read && !file.IsString() {
		effect = Lookup
	}
	if effect != Read && effect != Write {
		return Use{Effect: effect, Subject: summarizeArgs(args)}
	}
	use := Use{Effect: effect, Subject: file.Text(), Paths: []string{file.Text()}}
	deletes := verb == "delete" || verb == "remove" || args.Get("type").Is(`"delete_file"`)
	if effect == Write && !deletes {
		use.Written = use.Paths
	}
	return use
}

// shortSubject copies the start of a text, so that a call's description does not keep a whole script in memory.
func shortSubject(text string) string { return strings.Clone(text[:min(len(text), maxSubjectBytes)]) }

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
