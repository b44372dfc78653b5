// Package toolcall says what a tool call does ([Describe]) and how it ended ([Judge]). It is pure.
package toolcall

import (
	"slices"
	"strings"
	"unicode"

	"github.com/compactd/compactd/internal/agents"
	"github.com/compactd/compactd/internal/rawjson"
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
	Subject string
	// Paths are the files that it read or wrote.
	Paths []string
	// Changed are the files that it changes if it succeeds, through the shell too.
	Changed []string
	// Nested are the calls that a script makes, in the order written.
	Nested []NestedCall
}

// NestedCall is a call that a script makes.
type NestedCall struct {
	Tool string
	// Args is JSON, and holds as much of the arguments as is literal.
	Args rawjson.Value
}

// NeedsReceipt reports whether the call may have acted, so that its outcome and ids must outlive it.
func (u Use) NeedsReceipt() bool { return u.Effect == Act || u.Effect == Unknown }

// maxSubjectBytes is more than any stub shows, and spares copying a long script.
const maxSubjectBytes = 400

// Describe says what a call does, from the words in the tool's name and the names of its arguments.
func Describe(tool string, args rawjson.Value) Use {
	var file, command rawjson.Value
	for name, value := range args.Members() {
		switch {
		case isPathArg(string(name)):
			file = value
		case isCommandArg(string(name)):
			command = value
		}
	}
	effect := effectOf(tool)
	switch {
	case effect == Run && command != nil:
		return describeCommand(commandText(command))
	case effect == Run && args.Get("code") == nil && !strings.Contains(tool, "stdin"):
		effect = Act // it runs something other than a command
	case effect == Write && command.Is(`"view"`):
		effect = Read
	case effect == Write && !file.IsString():
		if paths := patchedPaths(args); paths != nil {
			return Use{Effect: Write, Subject: strings.Join(paths, " "), Paths: paths}
		}
		effect = Act
	case effect == Read && !file.IsString():
		effect = Lookup
	case effect == Act && file.IsString() && strings.EqualFold(tool, "create"):
		effect = Write
	}
	if effect == Read || effect == Write {
		path := file.Text()
		return Use{Effect: effect, Subject: path, Paths: []string{path}}
	}
	return Use{Effect: effect, Subject: summarizeArgs(args)}
}

func isPathArg(name string) bool {
	switch name {
	case "path", "file_path", "filePath", "file", "filename", "absolute_path", "target_file", "notebook_path":
		return true
	}
	return false
}

func isCommandArg(name string) bool { return name == "command" || name == "cmd" }

// locatesFile reports whether an argument is needed to read the same file again.
func locatesFile(name string) bool { return isPathArg(name) || isCommandArg(name) || name == "workdir" }

func effectOf(tool string) Effect {
	switch {
	case strings.HasSuffix(tool, agents.RecallTool): // a host may add a prefix
		return Recall
	case agents.IsTodoTool(tool):
		return Plan
	case agents.IsAskTool(tool):
		return Ask
	case agents.IsDelegateTool(tool):
		return Delegate
	case strings.Contains(tool, "_or_create"):
		return Act
	}
	// The first verb decides, so that "get_patch" reads and "update_list" acts.
	for word := range strings.FieldsFuncSeq(splitCamelCase(tool), func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch word {
		case "read", "view", "cat":
			return Read
		case "write", "edit", "editor", "patch", "replace":
			if strings.Contains(tool, "stdin") {
				return Run
			}
			return Write
		case "bash", "shell", "terminal", "exec", "execute", "run", "powershell":
			return Run
		case "get", "list", "ls", "search", "find", "grep", "glob", "fetch", "lookup", "extract",
			"describe", "show", "snapshot", "screenshot":
			return Lookup
		case "think":
			return Think
		case "create", "update", "delete", "send", "add", "remove", "set", "post", "cancel", "save", "refund":
			return Act
		}
	}
	return Unknown
}

// splitCamelCase turns "WebSearch" into "web search".
func splitCamelCase(name string) string {
	if !strings.ContainsFunc(name, unicode.IsUpper) {
		return name
	}
	var words strings.Builder
	afterLower := false
	for _, r := range name {
		if afterLower && unicode.IsUpper(r) {
			words.WriteByte(' ')
		}
		afterLower = unicode.IsLower(r)
		words.WriteRune(unicode.ToLower(r))
	}
	return words.String()
}

// summarizeArgs lists a call's short arguments. Long ones are prompts and file
// contents, which must not be restated as if they were orders.
func summarizeArgs(args rawjson.Value) string {
	const maxValueBytes = 120
	var short []string
	for name, value := range args.Members() {
		if value.IsNull() || len(short) == 4 || len(value) > 8*maxValueBytes || isPrompt(string(name)) {
			continue
		}
		text := value.Scalar()
		if value.IsArray() || value.IsObject() {
			text = string(value.AppendCompact(nil))
		}
		if text != "" && len(text) <= maxValueBytes {
			short = append(short, string(name)+"="+text)
		}
	}
	return strings.Join(short, " ")
}

func isPrompt(argument string) bool {
	return slices.Contains([]string{"args", "prompt", "thought"}, argument)
}

// patchedPaths returns the files that a patch in the apply_patch format names.
func patchedPaths(args rawjson.Value) []string {
	patch := string(args)
	if args.IsObject() {
		patch = args.Get("input").Text() + args.Get("patch").Text()
	}
	var paths []string
	for line := range strings.Lines(patch) {
		if action, path, ok := strings.Cut(line, " File: "); ok && strings.HasPrefix(action, "*** ") {
			paths = append(paths, strings.Clone(strings.TrimSpace(path)))
		}
	}
	return paths
}
