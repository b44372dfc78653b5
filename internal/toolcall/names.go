package toolcall

import (
	"iter"
	"regexp"
	"strings"
	"unicode"

	"github.com/compactd/compactd/internal/agents"
)

// effectOf says what a tool does from its name, and returns the verb that decided it.
func effectOf(tool string) (effect Effect, verb string) {
	switch {
	case strings.HasSuffix(tool, agents.RecallTool): // a host may add a prefix
		return Recall, ""
	case agents.IsAskTool(tool):
		return Ask, ""
	case agents.IsDelegateTool(tool):
		return Delegate, ""
	}
	// The first verb decides, so that "get_patch" reads and "update_list" acts. Only a
	// second verb after "and" or "or" can overrule it, as in "find_or_create".
	joined := false
	for word := range wordsOf(tool) {
		next := effectOfVerb(word)
		if effect == Unknown || joined && (next == Act || next == Write) {
			effect = next
			verb = word
		}
		joined = word == "and" || word == "or"
	}
	return effect, verb
}

// effectOfAction reads the "action" argument of a tool that has several, such as a scheduler.
func effectOfAction(action string) (effect Effect, verb string) {
	effect, verb = effectOf(action)
	if effect != Act && effect != Lookup {
		return Unknown, ""
	}
	return effect, verb
}

func effectOfVerb(word string) Effect {
	switch word {
	case "read", "view", "cat":
		return Read
	case "write", "edit", "editor", "patch", "replace":
		return Write
	case "bash", "shell", "terminal", "exec", "execute", "run", "powershell":
		return Run
	case "get", "list", "ls", "search", "find", "grep", "glob", "fetch", "lookup", "extract",
		"describe", "show", "snapshot", "screenshot", "calculate", "clock", "metadata":
		return Lookup
	case "think":
		return Think
	case "create", "update", "delete", "send", "add", "remove", "set", "post", "cancel", "save", "refund",
		"book", "pay", "charge", "transfer", "publish", "deploy", "push", "merge", "upload", "insert",
		"modify", "rename", "move", "approve", "assign", "invite", "reply", "revoke":
		return Act
	}
	return Unknown
}

func isNotLetter(r rune) bool { return !unicode.IsLetter(r) }

// withoutServer drops the server from "mcp__search__create_index", since its name says nothing of the tool.
func withoutServer(tool string) string {
	for _, separator := range []string{"__", ".", "/", ":"} {
		if at := strings.LastIndex(tool, separator); at >= 0 {
			tool = tool[at+len(separator):]
		}
	}
	return tool
}

// isRouter recognises a tool that calls whichever tool its arguments name, such as "use_mcp_tool".
func isRouter(tool string) bool {
	routes := false
	for word := range wordsOf(tool) {
		switch word {
		case "tool", "mcp":
			routes = true
		case "call", "use", "execute", "run", "invoke":
		default:
			return false
		}
	}
	return routes
}

// changesFile tells "create" and "delete_file" from an action that merely takes a file, such as an upload.
func changesFile(tool, verb string) bool {
	name := strings.ToLower(withoutServer(tool))
	isFileVerb := verb == "create" || verb == "delete" || verb == "save" || verb == "remove"
	return isFileVerb && (name == verb || strings.Trim(strings.TrimPrefix(name, verb), "_-") == "file")
}

var camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)

// wordsOf returns the words in a tool's name, in lower case: "web" and "search" for "WebSearch".
func wordsOf(tool string) iter.Seq[string] {
	name := withoutServer(tool)
	if strings.LastIndexFunc(name, unicode.IsUpper) > 0 {
		name = camelHump.ReplaceAllString(name, "$1 $2")
	}
	return strings.FieldsFuncSeq(strings.ToLower(name), isNotLetter)
}

// shellNames matches "Bash", "run_shell_command" and "exec_command", but not "run_query" or "KillShell".
var shellNames = regexp.MustCompile(`(?i)^(?:(?:run|exec|execute|local|in)_?)*` +
	`(?:bash|shell|terminal|powershell|command|cmd)(?:_?(?:command|cmd|exec|tool))?s?$`)

// IsShell reports whether a tool's name says that it runs shell commands.
func IsShell(tool string) bool { return shellNames.MatchString(withoutServer(tool)) }
