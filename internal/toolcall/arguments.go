package toolcall

import (
	"slices"
	"strings"

	"github.com/compactd/compactd/internal/rawjson"
)

// The names that tools give to their arguments.
var (
	pathNames    = strings.Fields("path file_path filePath file filename absolute_path target_file notebook_path")
	commandNames = strings.Fields("command cmd commands")
	folderNames  = strings.Fields("workdir cwd working_directory working_dir directory dir_path")
	promptNames  = strings.Fields("args prompt thought")
	// locatingNames say which file a call reads.
	locatingNames = slices.Concat(pathNames, commandNames, folderNames)
)

// firstArgument returns the first of a call's arguments that has one of the names, or "" and nil.
func firstArgument(args rawjson.Value, names []string) (string, rawjson.Value) {
	for name, value := range args.Members() {
		if slices.Contains(names, string(name)) {
			return string(name), value
		}
	}
	return "", nil
}

// workingFolder returns the folder in which a call's arguments say to run it, or "".
func workingFolder(args rawjson.Value) string {
	_, folder := firstArgument(args, folderNames)
	return folder.Text()
}

// arguments are those of a call's arguments whose names say what they are.
type arguments struct {
	file, command, code, action rawjson.Value
	// routedTool and routedArgs are the call that a router passes on.
	routedTool, routedArgs rawjson.Value
}

func readArguments(args rawjson.Value) (named arguments) {
	for name, value := range args.Members() {
		switch string(name) {
		case "code":
			named.code = value
		case "action":
			named.action = value
		case "tool_name", "toolName", "tool", "name":
			named.routedTool = value
		case "arguments", "args", "params", "parameters", "input":
			named.routedArgs = value
		}
		if slices.Contains(pathNames, string(name)) {
			named.file = value
		} else if slices.Contains(commandNames, string(name)) {
			named.command = value
		}
	}
	return named
}

// commandText returns as one script a command given as text, as a list of words, or as a list of commands.
func commandText(command rawjson.Value) string {
	if !command.IsArray() {
		return command.Text()
	}
	var words []string
	for word := range command.Elements() {
		words = append(words, word.Text())
	}
	if script, ok := shellScript(words); ok {
		return script
	}
	if len(words) > 0 && strings.Contains(words[0], " ") {
		return strings.Join(words, "\n")
	}
	for i, word := range words {
		words[i] = quoteWord(word)
	}
	return strings.Join(words, " ")
}

// quoteWord writes a word so that a shell reads it back unchanged.
func quoteWord(word string) string {
	if word != "" && !strings.ContainsAny(word, " \t\n'\"\\$`|&;<>()#") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// summarizeArgs lists a call's short arguments. Long ones are prompts and file
// contents, which must not be restated as if they were orders.
func summarizeArgs(args rawjson.Value) string {
	const maxValueBytes = 120
	var short []string
	for name, value := range args.Members() {
		if len(short) == 4 || len(value) > 8*maxValueBytes || slices.Contains(promptNames, string(name)) {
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

func patchText(args rawjson.Value) string {
	if args.IsObject() {
		return args.Get("input").Text() + args.Get("patch").Text() + args.Get("patchText").Text()
	}
	if args.IsString() {
		return args.Text()
	}
	return string(args)
}

// patchedPaths returns the files that a patch in the apply_patch format names, and those of them that it writes.
func patchedPaths(patch string) (named, written []string) {
	for line := range strings.Lines(patch) {
		action, path, _ := strings.Cut(line, ": ")
		switch action {
		case "*** Add File", "*** Update File", "*** Move to":
			written = appendNew(written, strings.Clone(strings.TrimSpace(path)))
			fallthrough
		case "*** Delete File":
			named = appendNew(named, strings.Clone(strings.TrimSpace(path)))
		}
	}
	return named, written
}

// appendNew appends the items that the list lacks. It stops at a length beyond any list that a handoff shows.
func appendNew(list []string, items ...string) []string {
	const most = 200
	for _, item := range items {
		if len(list) < most && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
